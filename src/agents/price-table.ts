import type * as GenaiPrices from "@pydantic/genai-prices";
import { memoize } from "../core/memoize.ts";
import { bareModelName, type Metered, type PriceTable } from "../core/prices.ts";
import { NO_TOKENS } from "../core/spend.ts";

type Library = typeof GenaiPrices;

/** A model of no known vendor is charged as the dearest flagship of these. */
const MAIN_VENDORS = ["anthropic", "openai", "google"];
/** Bedrock puts the vendor, and maybe a region, before a model's name: `us.anthropic.claude-sonnet-4-6`. */
const BEDROCK_ID = /(?:^|\/)((?:[a-z-]+\.){1,2}[a-z][^/]*)$/;
/** These mark a release of a model, and not a kind of model. */
const RELEASE_WORD = /^(preview|latest|exp|\d{4,}|\d+b)$/;
/** Models are compared by what this much output costs. */
const SAMPLE: Metered = { tokens: { ...NO_TOKENS, output: 1000 }, hourCacheWrite: 0 };

interface ListedModel {
  id: string;
  /** `claude-opus-5-5` is of the family `claude opus`, and has the version `[5, 5]`. */
  family: string;
  version: number[];
  sampleUsd: number;
}

let loaded: Promise<PriceTable> | undefined;

/** The table is slow to load and few commands need it, so it is loaded when a reply first needs a price. */
export function loadPriceTable(): Promise<PriceTable> {
  loaded ??= import("@pydantic/genai-prices").then((library) => {
    const modelsOfVendor = memoize((vendor: string) => modelsOf(library, vendor));
    const substitute = memoize((model: string) => substituteFor(library, modelsOfVendor, model));
    return {
      costOf: (model, reply) => costOf(library, model, reply),
      substituteFor: (model) => substitute(bareModelName(model ?? "")),
    };
  });
  return loaded;
}

function costOf({ calcPrice }: Library, model: string, { tokens, hourCacheWrite }: Metered): number | null {
  const usage = {
    input_tokens: tokens.input + tokens.cacheWrite + tokens.cacheRead,
    cache_write_tokens: tokens.cacheWrite,
    cache_write_1h_tokens: hourCacheWrite,
    cache_read_tokens: tokens.cacheRead,
    output_tokens: tokens.output,
  };
  const onBedrock = BEDROCK_ID.exec(model)?.[1];
  const price =
    (onBedrock ? calcPrice(usage, onBedrock, { providerId: "aws" }) : null) ??
    calcPrice(usage, bareModelName(model)) ??
    (model.includes("/") ? calcPrice(usage, model.split("/").slice(-2).join("/"), { providerId: "openrouter" }) : null);
  return price?.total_price ?? null;
}

/** The newest model of the same family, or else the vendor's flagship. */
function substituteFor(library: Library, modelsOfVendor: (vendor: string) => ListedModel[], model: string): string {
  const vendor = model === "" ? undefined : library.findProvider({ modelId: model })?.id;
  const listed = vendor === undefined ? [] : modelsOfVendor(vendor);
  const { family } = partsOf(model);
  const [newest] = listed.filter((each) => each.family === family).sort(newestFirst);
  const ofMainVendors = (): ListedModel[] => MAIN_VENDORS.flatMap((each) => flagshipOf(modelsOfVendor(each)) ?? []);
  const chosen = newest ?? flagshipOf(listed) ?? ofMainVendors().sort(dearestFirst)[0];
  if (!chosen) throw new Error("The price table lists no model of any main vendor.");
  return chosen.id;
}

/** The models that have a price and are the vendor's own: Google also lists the Claude models that it hosts. */
function modelsOf(library: Library, vendor: string): ListedModel[] {
  const ids = library.findProvider({ providerId: vendor })?.models.map(({ id }) => id) ?? [];
  return ids
    .filter((id) => library.findProvider({ modelId: id })?.id === vendor)
    .map((id) => ({ id, ...partsOf(id), sampleUsd: costOf(library, id, SAMPLE) ?? 0 }))
    .filter(({ sampleUsd }) => sampleUsd > 0);
}

/** The dearest model of the newest generation. */
function flagshipOf(models: readonly ListedModel[]): ListedModel | undefined {
  const generationOf = ({ version }: ListedModel): number => version[0] ?? 0;
  const newest = Math.max(...models.map(generationOf));
  return models.filter((model) => generationOf(model) === newest).sort(dearestFirst)[0];
}

function partsOf(model: string): Pick<ListedModel, "family" | "version"> {
  const withoutDate = model.replace(/-\d{4}-\d\d-\d\d/, "");
  const words = withoutDate.split(/[-.:_]/).filter((word) => !RELEASE_WORD.test(word));
  const isNumber = (word: string): boolean => /^v?\d+$/.test(word);
  return {
    family: words.filter((word) => !isNumber(word)).join(" "),
    version: words.filter(isNumber).map((word) => Number(word.replace("v", ""))),
  };
}

function newestFirst(a: ListedModel, b: ListedModel): number {
  const [majorA = 0, minorA = 0] = a.version;
  const [majorB = 0, minorB = 0] = b.version;
  return majorB - majorA || minorB - minorA;
}

function dearestFirst(a: ListedModel, b: ListedModel): number {
  return b.sampleUsd - a.sampleUsd || newestFirst(a, b);
}
