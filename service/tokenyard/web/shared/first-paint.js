// Applies the remembered theme before anything is painted. It is a classic script, because a module runs too late.

try {
  document.documentElement.style.colorScheme = JSON.parse(localStorage.getItem("tokenyard.theme")) ?? "";
} catch {
  // The browser refuses storage, so the system's theme stands.
}
