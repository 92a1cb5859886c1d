// What the browser keeps between visits. Where it refuses storage, the page just forgets.

function memory(storage) {
  return {
    get(name) {
      try {
        return JSON.parse(window[storage].getItem(`tokenyard.${name}`));
      } catch {
        return null;
      }
    },
    set(name, value) {
      try {
        window[storage].setItem(`tokenyard.${name}`, JSON.stringify(value));
      } catch {}
    },
  };
}

export const preferences = memory("localStorage");
export const thisTab = memory("sessionStorage");
