/** Long enough to hold a call for approval. */
export const HOOK_TIMEOUT_MS = 86_400_000;
export const HOOK_TIMEOUT_S = HOOK_TIMEOUT_MS / 1000;
/** A held call is denied before its hook times out, since Codex would then run it. */
export const PATIENCE_MS = HOOK_TIMEOUT_MS - 60_000;
