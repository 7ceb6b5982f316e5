import { IconButton } from "../components/icon.js";
import { html } from "../lib/dom.js";
import { href, useQuery } from "../lib/router.js";
import { toggleTheme, useTheme } from "../lib/theme.js";
import { tabs } from "./pages.js";

/** @param {{current?: string}} props */
export function TopBar({ current }) {
  useQuery();
  const theme = useTheme();
  return html`<header class="top-bar">
    <a class="brand" href=${href({})}><img src="static/logo.svg" alt="" width="20" height="20" />Ganglion</a>
    <nav aria-label="Main">
      ${tabs.map(
        ({ tab, label }) =>
          html`<a href=${href({ page: tab !== "grid" && tab })} aria-current=${tab === current ? "page" : undefined}>${label}</a>`,
      )}
    </nav>
    <div class="top-tools">
      <${IconButton} icon="theme" label=${theme === "dark" ? "Light theme" : "Dark theme"} onClick=${toggleTheme} />
    </div>
  </header>`;
}
