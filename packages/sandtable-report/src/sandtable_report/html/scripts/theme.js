// The page follows the system's light or dark setting until its #theme button is pressed. That choice is remembered.
{
  const STORED = "sandtable-theme";
  const system = matchMedia("(prefers-color-scheme: dark)");
  const root = document.documentElement.dataset;
  const button = byId("theme");
  const isDark = () => (root.theme ? root.theme === "dark" : system.matches);

  const apply = (theme) => {
    if (theme === "light" || theme === "dark") root.theme = theme;
    fill(button, isDark() ? "Light" : "Dark");
  };
  const withStorage = (use) => {
    try {
      use(localStorage);
    } catch {
      // Where storage is forbidden, the choice lasts as long as the page.
    }
  };
  const recall = () => withStorage((storage) => apply(storage.getItem(STORED)));
  const choose = (theme) => {
    apply(theme);
    if (root.theme) withStorage((storage) => storage.setItem(STORED, root.theme));
  };

  // Firefox gives each local file a storage of its own, so a link to another page carries the choice there.
  onLeaving((query) => root.theme && query.set("theme", root.theme));
  const carried = pageQuery().get("theme");
  if (carried) setPageQuery({ theme: null });
  recall();
  choose(carried);

  button.addEventListener("click", () => choose(isDark() ? "light" : "dark"));
  system.addEventListener("change", () => apply(root.theme));
  // The choice may have been changed in another tab, or on the page that Back has just left.
  addEventListener("storage", recall);
  addEventListener("pageshow", recall);
  button.hidden = false;
}
