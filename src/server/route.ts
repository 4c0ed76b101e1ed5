import type { z } from "zod";
import type { Right } from "../core/approval.ts";
import { hasCode, messageOf } from "../core/errors.ts";
import type { Person } from "../supervisor/approvals/sign-in.ts";
import type { KnownProject } from "../supervisor/projects.ts";
import type { Runtime } from "../supervisor/runtime.ts";

/** The projects of a server. */
export interface Served {
  /** The name of its one project. Null if it serves all. */
  only: string | null;
  /** The name of the project in whose folder it was started. */
  startedIn: string;
  projects(): Promise<KnownProject[]>;
}

export interface ServerContext {
  rt: Runtime;
  served: Served;
  trouble(text: string): void;
}

/** A request that has passed every check. Its runtime acts in the person's name. */
export interface Call<Query = undefined, Body = undefined> extends ServerContext {
  person: Person;
  /** Those that the person may see, or the one that `?project=` names. */
  projects: KnownProject[];
  bearer: string;
  /** What stands for `{id}` in the path. */
  id: string;
  query: Query;
  body: Body;
  /** Breaks the connection, which is the only way to signal a failure once a response has begun. */
  hangUp(): void;
}

/** A route as it is served and as the OpenAPI document describes it. */
export interface Route<Query = unknown, Body = unknown, Result = unknown> {
  method: "get" | "post" | "delete";
  path: string;
  summary: string;
  right: Right;
  query?: z.ZodType<Query>;
  body?: z.ZodType<Body>;
  /** The shape of its JSON, or the media type of the `Response` that it makes itself. */
  gives: z.ZodType<Result> | string;
  handle(call: Call<Query, Body>): Promise<NoInfer<Result>>;
}

/** Ties a handler's types to its shapes. */
export function route<Query, Body, Result = Response>(described: Route<Query, Body, Result>): Route {
  return described;
}

/** A refusal with its own HTTP status. */
export class HttpError extends Error {
  readonly status: number;
  readonly code: string;
  readonly headers: Record<string, string>;

  constructor(status: number, code: string, message: string, headers: Record<string, string> = {}) {
    super(message);
    this.status = status;
    this.code = code;
    this.headers = headers;
  }
}

/** Turns a lookup's `bad_usage` error into a 404. */
export function orNotFound<T>(lookup: Promise<T>): Promise<T> {
  return lookup.catch((error) => {
    throw hasCode(error, "bad_usage") ? new HttpError(404, "not_found", messageOf(error)) : error;
  });
}

/** Node has had `ReadableStream.from` since 20.6, but its types lack it. */
export function streamOf(chunks: AsyncIterable<Uint8Array>): ReadableStream {
  return (ReadableStream as unknown as { from(chunks: AsyncIterable<Uint8Array>): ReadableStream }).from(chunks);
}
