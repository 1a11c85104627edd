// Starts the page, and keeps all of its sections on one class.

import { startCurves } from "./curves.js";
import { byId } from "./dom.js";
import { startEffects } from "./effects.js";
import { startNetwork } from "./live.js";
import { remember } from "./memory.js";

const page = JSON.parse(byId("data").textContent);
const pickers = document.querySelectorAll(".picker select");
const sections = [startEffects(page.effects)];
if (byId("charts")) sections.push(startCurves(page.curves, page.grammar));
if (page.network) sections.push(await startNetwork(page.network, page.importances, page.grammar));

function focusOn(chosen) {
  for (const picker of pickers) picker.selectedIndex = chosen;
  for (const name of document.querySelectorAll(".focus")) name.textContent = page.classes[chosen];
  for (const section of sections) section(chosen);
}

for (const picker of pickers)
  picker.addEventListener("change", () => focusOn(picker.selectedIndex));
focusOn(remember("focus", () => pickers[0].selectedIndex) ?? page.positive);
byId("unscripted").remove();
document.querySelector("main").removeAttribute("aria-busy");
