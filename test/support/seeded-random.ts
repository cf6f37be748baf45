export { seededRandom } from "../../src/base/random.ts";
