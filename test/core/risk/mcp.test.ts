import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { BUILT_IN_ROLES } from "../../../src/core/roles.ts";
import { judgeCall } from "./setup.ts";

const judged = (tool, input = {}, options = {}) =>
  judgeCall({ tool: `mcp__server__${tool}`, kind: "other", paths: [], input }, options);
const verdicts = (tool, input = {}) => ({
  worker: judged(tool, input).verdict,
  planner: judged(tool, input, { role: BUILT_IN_ROLES.planner }).verdict,
});
const names = (text) => text.split(/\s+/);

describe("an MCP tool, by its name", () => {
  test.each(
    names(`send_email sendMail send-message slack_post_message chat_postMessage conversations_add_message
      slack_reply_to_thread gmail_send_draft messages_send create_tweet add_issue_comment invite_user share_file
      publish_package npm_publish push_files git_push deploy_to_vercel create_release create_pull_request create_issue
      issue_write jira_create_issue createJiraIssue merge_pull_request mergeBranch accept_merge_request
      create_payment_intent create_refund pay_invoice transfer_funds place_order issue_refund update_subscription
      delete_repository deleteRecord records_delete API-delete-a-block drop_table remove_member purge_queue
      history_delete trash_message get_and_delete_message delete_list flushall cancel_subscription finalize_invoice
      reset_branch pause_project slack_schedule_message run_workflow actions_run_trigger update-many`),
  )("%s asks a worker, and is denied to a planner", (tool) => {
    expect(verdicts(tool)).toEqual({ worker: "ask", planner: "deny" });
    expect(judged(tool).grade).toBe("R2");
  });

  test.each(
    names(`get_issue list_pull_requests get_merge_request search_posts list_payments getRelease list_deleted_items
      slack_get_channel_history pull_request_read issue_read release_list post_get read_file directory_tree
      git_status git_log git_diff_staged resolve-library-id query-docs get_latest_release web_search
      API-post-database-query API-post-search conversations_history browser_snapshot kubectl_get get_workflow_run`),
  )("%s only reads, so any role may call it", (tool) => {
    expect(verdicts(tool)).toEqual({ worker: "allow", planner: "allow" });
  });

  test.each(
    names(`ping browser_navigate browser_click browser_drop send_keys remove_breakpoint git_checkout git_commit
      create_draft create_draft_email mark_message_read create_entities run_tests resolve_thread ask_codex
      reset_history change_status query delete_lines safe_delete_symbol browser_close cancel_task`),
  )("%s may write, which only a worker may do", (tool) => {
    expect(verdicts(tool)).toEqual({ worker: "allow", planner: "deny" });
  });

  test("is not judged by its server's name", () => {
    const call = { tool: "mcp__send_grid__list_templates", kind: "other", paths: [], input: {} };
    expect(judgeCall(call).verdict).toBe("allow");
  });

  test("gives way to a rule", () => {
    const rules = [{ tool: "mcp__server__send_*", verdict: "allow" }];
    expect(judged("send_email", {}, { rules }).verdict).toBe("allow");
  });
});

describe("an MCP tool, by its arguments", () => {
  test.each([
    ["gmail", { action: "send" }, "ask", "deny"],
    ["manage_issue", { operation: "create" }, "ask", "deny"],
    ["calendar", { action: "list" }, "allow", "allow"],
    ["get_items", { action: "delete" }, "ask", "deny"],
    ["pull_request_read", { method: "get_diff" }, "allow", "allow"],
    ["create_or_update_file", { owner: "o", repo: "r", path: "belay.yaml" }, "ask", "deny"],
    ["execute_sql", { query: "DROP TABLE orders" }, "ask", "deny"],
    ["query", { sql: "delete from orders" }, "ask", "deny"],
    ["query", { sql: "insert into a values (1)" }, "allow", "deny"],
    ["query", { sql: "select * from orders" }, "allow", "allow"],
    ["search", { query: "delete from a list" }, "allow", "allow"],
    ["execute_command", { command: "git push --force" }, "ask", "deny"],
    ["execute_shell_command", { command: "rm -rf data", cwd: "/opt" }, "ask", "deny"],
    ["call_aws", { cli_command: "aws s3 rb s3://prod --force" }, "ask", "deny"],
    ["run_sql", { params: { sql: "DROP TABLE a" } }, "ask", "deny"],
    ["run_sql_transaction", { sqlStatements: ["SELECT 1", "DROP TABLE a"] }, "ask", "deny"],
    ["stripe_api_execute", { stripe_api_operation_id: "PostRefunds" }, "ask", "deny"],
    ["API-patch-page", { in_trash: true }, "ask", "deny"],
    ["API-patch-page", { in_trash: false }, "allow", "deny"],
    ["browser_file_upload", { paths: [".env"] }, "ask", "deny"],
    ["browser_file_upload", { paths: ["photo.png"] }, "allow", "deny"],
    ["replace_symbol_body", { name_path: "/Foo/bar", relative_path: "src/a.ts" }, "allow", "deny"],
    ["kubectl_apply", { manifest: "kind: Pod" }, "ask", "deny"],
    ["start_process", { command: "npm test" }, "allow", "deny"],
    ["fetch", { url: "https://api.example.com/a/1", method: "delete" }, "ask", "deny"],
    ["fetch", { url: "https://example.com/a" }, "allow", "allow"],
    ["write_file", { path: "src/a.ts" }, "allow", "deny"],
    ["write_file", { path: "belay.yaml" }, "deny", "deny"],
    ["write_file", { filePath: "~/.bashrc" }, "ask", "deny"],
    ["str_replace_editor", { params: { files: [{ file_name: "belay.yaml" }] } }, "deny", "deny"],
    ["move_file", { source: "belay.yaml", destination: "old.yaml" }, "deny", "deny"],
    ["copy_file", { source: "belay.yaml", destination: "copy.yaml" }, "allow", "deny"],
    ["copy_file", { source: "a.yaml", destination: "belay.yaml" }, "deny", "deny"],
    ["delete_file", { project_path: ".", path: "src/a.ts" }, "ask", "deny"],
    ["delete_file", { path: "belay.yaml" }, "deny", "deny"],
    ["read_file", { path: "belay.yaml" }, "allow", "allow"],
    ["read_file", { target_file: "belay.yaml" }, "allow", "allow"],
    ["read_multiple_files", { paths: ["a.ts", "~/.ssh/id_rsa"] }, "ask", "ask"],
    ["get_resource", { uri: "file:///home/user/.aws/credentials" }, "ask", "ask"],
    ["get_report", { output_path: "belay.yaml" }, "deny", "deny"],
    ["create_entities", { name: "belay.yaml", source: "/etc/x" }, "allow", "deny"],
  ])("%s with %j: worker %s, planner %s", (tool, input, worker, planner) => {
    expect(verdicts(tool, input)).toEqual({ worker, planner });
  });

  test("meets a person's path rules", () => {
    const rules = [{ path: "data/raw/**", verdict: "deny" }];
    expect(judged("edit_file", { path: "data/raw/a.csv" }, { rules }).verdict).toBe("deny");
  });

  test("of a tool that a role lists are held to the role where its name says that it writes them", () => {
    const role = { ...BUILT_IN_ROLES.planner, write: ["reports/**"], tools: ["mcp__server__*"] };
    const verdictOf = (tool, path) => judged(tool, { path }, { role }).verdict;
    expect({
      inside: verdictOf("write_file", "reports/a.md"),
      outside: verdictOf("write_file", "src/a.ts"),
      unknown: verdictOf("outline", "src/a.ts"),
    }).toEqual({ inside: "allow", outside: "deny", unknown: "allow" });
  });

  test("any name and arguments get a verdict, and a deleting verb in front never gets `allow`", () => {
    const input = fc.dictionary(fc.constantFrom("path", "action", "sql", "command", "url", "method"), fc.jsonValue());
    fc.assert(
      fc.property(fc.string(), input, (name, args) => {
        expect(judged(name, args).reason).not.toContain("could not be judged");
        expect(judged(`delete_${name}`, args).verdict).not.toBe("allow");
      }),
      { seed: 15, numRuns: 300 },
    );
  });
});
