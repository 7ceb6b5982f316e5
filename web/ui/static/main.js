import { App } from "./app/app.js";
import { startClock } from "./lib/clock.js";
import { html, render } from "./lib/dom.js";
import { startNews } from "./lib/news.js";
import { startRouter } from "./lib/router.js";
import { startSession } from "./lib/session.js";
import { startTheme } from "./lib/theme.js";

startTheme();
startRouter();
startClock();
startSession();
startNews();
render(html`<${App} />`, /** @type {HTMLElement} */ (document.getElementById("app")));
