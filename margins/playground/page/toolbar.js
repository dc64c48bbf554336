// The bar above everything: play, undo, save, the language, and the switch that hides the controls.
import { fill, html, set, write } from "./dom.js";
import { button, icon, iconButton } from "./icons.js";
import { openState, savePicture, savePoints, saveState } from "./saving.js";
import { zoomButtons } from "./zooming.js";

export function toolbar(app) {
  const { t, store, player } = app;
  const [undo, redo] = ["undo", "redo"].map((name) => iconButton(name, t(name), () => store[name]()));
  const play = button({ class: "primary", onclick: () => player.toggle() });
  const hide = iconButton("controls", "", () => store.amend({ controls: !app.state.controls }));
  const subject = html("span");
  const other = app.state.language === "en" ? "zh" : "en";
  const language = button(
    { class: "language", lang: other, "data-name": "language", onclick: () => store.amend({ language: other }) },
    other === "zh" ? "中文" : "English",
  );

  const saving = [
    ["saveState", () => saveState(app)],
    ["savePng", () => savePicture(app, "png")],
    ["saveSvg", () => savePicture(app, "svg")],
    ["saveCsv", () => savePoints(app)],
    ["openState", () => openState(app)],
  ].map(([key, onclick]) => button({ onclick }, t(key)));
  const save = html(
    "details",
    {
      onfocusout: (event) => event.relatedTarget && !save.contains(event.relatedTarget) && (save.open = false),
      onkeydown: (event) => event.key === "Escape" && close(),
    },
    html("summary", {}, icon("save"), t("save")),
    html("div", { class: "menu", onclick: close }, saving),
  );
  function close() {
    save.open = false;
    save.firstChild.focus();
  }
  app.element.onpointerdown = (event) => void (save.contains(event.target) || (save.open = false));

  const element = html(
    "header",
    {},
    html("h1", {}, "margins ", subject),
    html("div", { class: "row optional" }, undo, redo, language),
    save,
    html("div", { class: "row" }, zoomButtons(app), play, hide),
  );

  let playing;
  function update() {
    // With the controls hidden, nothing else names the model.
    write(subject, app.state.controls ? t("playground") : t(`model.${app.state.model}`, {}, app.model.name));
    // A button that is truly disabled would drop the focus.
    set(undo, { "aria-disabled": String(!store.canUndo) });
    set(redo, { "aria-disabled": String(!store.canRedo) });
    play.disabled = !player.parameter;
    play.title = player.parameter ? "" : t("nothingToPlay");
    if (playing !== player.playing) {
      playing = player.playing;
      fill(play, icon(playing ? "pause" : "play"), t(playing ? "pause" : "play"));
    }
    const label = t(app.state.controls ? "hideControls" : "showControls");
    set(hide, { title: label, "aria-label": label });
  }
  return { element, update };
}
