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
    /** Whether it was kept. If not, the old value is gone too, so that it never comes back in the new one's place. */
    set(name, value) {
      try {
        window[storage].removeItem(`tokenyard.${name}`);
        window[storage].setItem(`tokenyard.${name}`, JSON.stringify(value));
        return true;
      } catch {
        return false;
      }
    },
  };
}

export const preferences = memory("localStorage");
export const thisTab = memory("sessionStorage");
