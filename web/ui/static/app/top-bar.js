import { IconButton } from "../components/icon.js";
import { Limited } from "../components/limited.js";
import { html } from "../lib/dom.js";
import { href, useQuery } from "../lib/router.js";
import { logOut, useSession } from "../lib/session.js";
import { toggleTheme, useTheme } from "../lib/theme.js";
import { useAction } from "../lib/use-action.js";
import { tabs } from "./pages.js";
import { SearchButton } from "./search-button.js";

function Account() {
  const { user, login } = useSession();
  const { run } = useAction();
  const onLoginPage = useQuery().get("page") === "login";
  if (user) {
    return html`<span class="muted truncate user">${user}</span>
      ${login === "password" && html`<button type="button" class="button quiet" onClick=${() => run(logOut)}>Log out</button>`}`;
  }
  if (login !== "password" || onLoginPage) return null;
  return html`<a class="button quiet" href=${href({ page: "login", next: location.search })}>Log in</a>`;
}

/** @param {{current?: string}} props */
export function TopBar({ current }) {
  useQuery();
  const theme = useTheme();
  return html`<header class="top-bar">
    <a class="brand" href=${href({})}><img src=${import.meta.resolve("../logo.svg")} alt="" width="20" height="20" />Ganglion</a>
    <nav aria-label="Main">
      ${tabs.map(
        ({ tab, label }) =>
          html`<a href=${href({ page: tab !== "grid" && tab })} aria-current=${tab === current ? "page" : undefined}>${label}</a>`,
      )}
    </nav>
    <div class="top-tools">
      <${Limited} />
      <${SearchButton} />
      <${IconButton} icon="theme" label=${theme === "dark" ? "Light theme" : "Dark theme"} onClick=${toggleTheme} />
      <${Account} />
    </div>
  </header>`;
}
