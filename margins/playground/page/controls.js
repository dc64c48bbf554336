// The panel of controls: the points, the model, the kernel, and what the picture shows.
import { chooseModel, chooseSample, chooseSetting, sampleOf, startAgain } from "./choosing.js";
import { html } from "./dom.js";
import { addTyped } from "./editing.js";
import { button, classIcon, iconButton } from "./icons.js";
import { checkbox, group, menu, numberBox, onEnter, rebuilt, segments } from "./inputs.js";
import { shown } from "./numbers.js";
import { kernelParameters, modelParameters } from "./parameters.js";
import { frameOf } from "./view.js";

export function controlPanel(app) {
  const { t, store } = app;
  const shows = (key) =>
    checkbox(
      t(`show.${key}`),
      () => app.state[key],
      (on) => store.amend({ [key]: on }),
    );
  const sections = {
    points: [
      rebuilt(
        () => app.opened?.source ?? "",
        () => [sampleMenu(app)],
      ),
      rebuilt(
        () => JSON.stringify([app.state.classes, app.model.task]),
        () => (app.hasClasses ? [newClass(app)] : []),
      ),
      entry(app),
      group("row", shows("snap"), gridStep(app)),
      group(
        "row even",
        button({ onclick: () => startAgain(app) }, t("reset")),
        button({ onclick: () => store.edit({ points: [] }) }, t("clear")),
      ),
    ],
    model: [
      modelMenu(app),
      rebuilt(
        () => app.state.model,
        () => modelParameters(app, (name) => chooseSetting(app, name)),
      ),
    ],
    kernel: [
      segments(
        t("kernel"),
        app.offer.kernels.map((key) => [key, t(`kernel.${key}`)]),
        () => app.state.kernel,
        (kernel) => store.edit({ kernel }),
      ),
      rebuilt(
        () => app.state.kernel,
        () => kernelParameters(app),
      ),
      checkbox(
        t("scale"),
        () => app.state.scale,
        (scale) => store.edit({ scale, frame: frameOf({ ...app.state, scale }, app.offer) }),
      ),
    ],
    show: [
      ...["alpha", "slack"].map(shows),
      rebuilt(
        () => app.hasClasses,
        () => (app.hasClasses ? [shows("hulls")] : []),
      ),
    ],
  };
  const section = ([key, parts]) =>
    html(
      "section",
      { class: `of-${key}` },
      html("h2", {}, t(key)),
      parts.map((part) => part.element),
    );
  const parts = Object.values(sections).flat();
  return {
    element: html("aside", { class: "controls", "aria-label": t("controls") }, Object.entries(sections).map(section)),
    update: () => parts.forEach((part) => part.update()),
  };
}

function sampleMenu(app) {
  const keys = [...(app.opened ? ["opened"] : []), ...Object.keys(app.offer.samples)];
  return menu(
    app.t("sample"),
    keys.map((key) => html("option", { value: key }, app.t(`sample.${key}`))),
    () => sampleOf(app),
    (key) => chooseSample(app, key),
  );
}

function modelMenu(app) {
  const [{ t }, all] = [app, Object.entries(app.offer.models)];
  const option = ([key, model]) => html("option", { value: key }, t(`model.${key}`, {}, model.name));
  const groups = [...new Set(all.map(([, model]) => model.group))].map((name) =>
    html("optgroup", { label: t(`group.${name}`) }, all.filter(([, model]) => model.group === name).map(option)),
  );
  return menu(
    t("model"),
    groups,
    () => app.state.model,
    (key) => chooseModel(app, key),
  );
}

function newClass(app) {
  const choices = [-1, 1].map((sign, k) => [sign, app.state.classes[k], classIcon(sign)]);
  const choose = segments(
    app.t("newPoints"),
    choices,
    () => app.newSign,
    (sign) => (app.newSign = sign),
  );
  return group("row", html("span", { class: "name" }, app.t("newPoints")), choose);
}

/** A box in which to type a point, or paste several. */
function entry(app) {
  const mark = () => box.toggleAttribute("data-typing", box.value !== "");
  const commit = () => {
    if (addTyped(app, box.value)) box.value = "";
    mark();
  };
  const box = html("textarea", {
    rows: 1,
    spellcheck: "false",
    placeholder: app.t("entryHint"),
    "aria-label": app.t("entry"),
    oninput: mark,
    onkeydown: onEnter(commit),
  });
  return group("row entry", box, iconButton("add", app.t("addTyped"), commit));
}

function gridStep(app) {
  const { element, show } = numberBox(app, app.t("gridStep"), (grid) =>
    grid > 0 ? app.store.amend({ grid, snap: true }) : app.tell("gridIsPositive"),
  );
  return { element, update: () => show(shown(app.state.grid, 7)) };
}
