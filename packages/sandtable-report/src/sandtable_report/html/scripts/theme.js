// The page follows the system's light or dark setting until its #theme button is pressed.
{
  const system = matchMedia("(prefers-color-scheme: dark)");
  const root = document.documentElement.dataset;
  const button = byId("theme");
  const isDark = () => (root.theme ? root.theme === "dark" : system.matches);
  const label = () => fill(button, isDark() ? "Light" : "Dark");
  button.addEventListener("click", () => {
    root.theme = isDark() ? "light" : "dark";
    label();
  });
  system.addEventListener("change", label);
  button.hidden = false;
  label();
}
