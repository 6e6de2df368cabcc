// What the visitor chooses: the sensitivity, and which of several models the charts show.
import { byId, element } from "elements";
import { models } from "spikewake";

export const [sensitivityChoice, modelChoice] = [byId("sensitivity"), byId("charted")];

const isExported = (name) => models.every((model) => model.sensitivities[name].threshold === model.threshold);
const exported = ["medium", "low", "high"].find(isExported);
if (!exported) sensitivityChoice.append(element("option", { value: "" }, "As exported"));
sensitivityChoice.value = exported ?? "";
listModels();

export function listModels() {
  modelChoice.replaceChildren(...models.map((model) => element("option", {}, model.name)));
  modelChoice.parentElement.hidden = models.length === 1;
}

/** As a detector takes it. */
export function chosenThreshold() {
  return sensitivityChoice.value || null;
}

export function firingScore(model, threshold) {
  return (model.sensitivities[threshold] ?? model).threshold;
}

export function sensitivityText(threshold) {
  return threshold ? `at ${threshold} sensitivity` : "at the exported sensitivity";
}

export function chartedModel() {
  return models[modelChoice.selectedIndex];
}

export function chartModel(name) {
  modelChoice.selectedIndex = models.findIndex((model) => model.name === name);
}
