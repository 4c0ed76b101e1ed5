// What a CLI needs when its model is served by a cloud, whose own login it then uses.
import { homedir } from "node:os";
import { join } from "node:path";
import type { Env } from "../core/machine.ts";
import type { AgentNeeds } from "../core/sandbox/agent-needs.ts";

type Needs = Pick<AgentNeeds, "read" | "variables" | "hosts">;

export function cloudNeeds(uses: { aws?: boolean; google?: boolean; azure?: boolean }, env: Env): Needs {
  const home = env.HOME || homedir();
  const clouds = {
    aws: {
      read: [join(home, ".aws"), env.AWS_SHARED_CREDENTIALS_FILE, env.AWS_CONFIG_FILE, env.AWS_WEB_IDENTITY_TOKEN_FILE],
      variables: ["AWS_*"],
      hosts: [
        "bedrock*.amazonaws.com",
        "bedrock*.api.aws",
        "sts.*amazonaws.com",
        "oidc.*.amazonaws.com",
        "portal.sso.*.amazonaws.com",
      ],
    },
    google: {
      read: [env.CLOUDSDK_CONFIG || join(home, ".config/gcloud"), env.GOOGLE_APPLICATION_CREDENTIALS],
      variables: ["GOOGLE_*"],
      hosts: [
        "*aiplatform*.googleapis.com",
        "oauth2.googleapis.com",
        "sts.googleapis.com",
        "iamcredentials.googleapis.com",
      ],
    },
    azure: {
      read: [env.AZURE_CONFIG_DIR || join(home, ".azure")],
      variables: ["AZURE_*"],
      hosts: ["*.services.ai.azure.com", "login.microsoftonline.com"],
    },
  };
  const used = (["aws", "google", "azure"] as const).filter((name) => uses[name]).map((name) => clouds[name]);
  return {
    read: used.flatMap(({ read }) => read.flatMap((path) => path || [])),
    variables: used.flatMap(({ variables }) => variables),
    hosts: used.flatMap(({ hosts }) => hosts),
  };
}
