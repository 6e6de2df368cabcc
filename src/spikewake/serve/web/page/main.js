// The service's page.
import "./bar.js";
import { follow } from "./service.js";
import { showWakes } from "./wakes.js";
import { showWords } from "./words.js";

follow((state) => {
  showWords(state);
  showWakes(state);
});
