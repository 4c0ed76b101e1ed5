// How the texts begin that the CLI puts in a conversation in the person's name.

export const INTERRUPTED = "[Request interrupted";
/** The CLI wakes itself this way when background work ends. */
export const TASK_ENDED = "<task-notification>";
