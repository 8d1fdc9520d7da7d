"""`pagegate policy`. These subcommands read and write the files directly, so they do not need a running host."""

import time
from argparse import Namespace
from contextlib import suppress

from pagegate.cli.terminal import EXIT_FAILURE, format_json, print_error, print_output, sanitize_line
from pagegate.client.connection import find_running_host
from pagegate.client.owner import OwnerClient
from pagegate.config.editor import HOST_PARSERS, ListKey, add_hosts, list_host_rules, remove_rule
from pagegate.config.loader import ConfigFile
from pagegate.config.settings import TOOL_NAMES, Settings, ToolName, get_list_name
from pagegate.consent.grants import GrantStore
from pagegate.consent.provider import PolicyProvider
from pagegate.core.errors import Failure
from pagegate.core.redaction import redact
from pagegate.core.urls import normalize_user_url, parse_url
from pagegate.policy.hosts import is_public_suffix, parse_allowed_host, parse_denied_host, parse_local_host
from pagegate.policy.rules import Decision, evaluate_url
from pagegate.system import paths


def run_list(options: Namespace) -> None:
    rules = _load_grants().list_with_rules(_load_settings())
    if options.json:
        print_output(format_json(rules))
        return
    for rule in rules:
        label = (
            time.strftime("allowed until %H:%M", time.localtime(rule["expires"])) if rule["expires"] else rule["key"]
        )
        print_output(f"{label:20} {rule['host']:40} {rule['tool'] or 'all tools'}")
    if not rules:
        print_error("There are no rules yet, so every host requires approval.")


def run_allow(options: Namespace) -> None:
    hosts = _add_rules(options, "local_hosts" if options.local else "allowed_hosts", "Allowed")
    rules = _create_provider().get_rules(_parse_tool(options.tool or "web_retrieve"))
    for host in hosts:
        decision = evaluate_url(parse_url(f"https://{host.replace('*', 'www')}/"), rules)
        if decision.code == "host_denied":
            print_error(f"{host} is still denied by {decision.rule}. `pagegate policy forget` removes that rule.")
        elif decision.code:
            hint = "" if options.local else " Use `pagegate policy allow --local HOST:PORT`."
            print_error(f"{host} is still denied: {decision.reason}{hint}")
        elif not options.local and "*" not in host and ":" not in host and is_public_suffix(host):
            print_error(f"{host} is a public suffix, so this rule covers none of its subdomains.")


def run_deny(options: Namespace) -> None:
    _add_rules(options, "denied_hosts", "Denied")


def run_forget(options: Namespace) -> int:
    tool, exit_status = options.tool and _parse_tool(options.tool), 0
    rules = [
        rule
        for rule in list_host_rules(_load_settings())
        if not tool or (rule.tool and get_list_name(rule.tool)) == tool
    ]
    grants = [grant for grant in _load_grants().list_grants() if tool in (None, grant.tool)]
    listed_hosts = {rule.host for rule in rules} | {grant.host for grant in grants}
    for argument in options.hosts:
        host = _find_most_specific_host(argument, listed_hosts)
        if host is None:
            print_error(f"No rule or grant matches {sanitize_line(argument)}.")
            exit_status = EXIT_FAILURE
        for rule in (rule for rule in rules if rule.host == host):
            remove_rule(paths.get_config_file(), rule)
            print_output(f"Forgot {host} in {rule.key} for {rule.tool or 'all tools'}.")
        for grant in (grant for grant in grants if grant.host == host):
            with OwnerClient(start=True) as owner:  # Only the host writes the grant store.
                owner.call("revoke", key="timed", host=grant.host, tool=grant.tool)
            print_output(f"Forgot the one-hour grant of {host} for {grant.tool or 'all tools'}.")
    return exit_status


def run_check(options: Namespace) -> None:
    policy = _create_provider()
    rules = policy.get_rules(_parse_tool(options.tool))
    for argument in options.urls:
        try:
            url = parse_url(argument)
            host, decision = url.host, policy.decide(url, rules)
        except Failure as failure:
            normalized_url, reason = normalize_user_url(argument), failure.message
            if normalized_url != argument:
                reason = f"policy check requires an absolute URL. A tool would read it as {normalized_url}"
            host, decision = None, Decision("deny", redact(reason), failure.code)
        if options.json:
            fields = {"host": host, "verdict": decision.verdict, "code": decision.code, "rule": decision.rule}
            print_output(format_json({"url": redact(argument), **fields}, indent=None))
        else:
            print_output(sanitize_line(f"{decision.verdict:5} {redact(argument)}  {decision.rule}"))


def _add_rules(options: Namespace, list_key: ListKey, action_label: str) -> list[str]:
    """Add `options.hosts` to the list, or none of them if one is invalid. Return their canonical forms."""
    tool = _parse_tool(options.tool) if options.tool else None
    try:
        hosts = list(map(HOST_PARSERS[list_key], options.hosts))
    except ValueError as error:
        raise Failure("invalid_arguments", f"{error}.") from None
    add_hosts(paths.get_config_file(), list_key, hosts, tool)
    for host in hosts:
        print_output(f"{action_label} {host} for {tool or 'all tools'}.")
    return hosts


def _find_most_specific_host(argument: str, listed_hosts: set[str]) -> str | None:
    """Return one match: forgetting `a.example:8080` or `*.a.example` must not also remove a denial of `a.example`."""
    for parse_host in (parse_local_host, parse_allowed_host, parse_denied_host):
        with suppress(ValueError):
            if (host := parse_host(argument)) in listed_hosts:
                return host
    return None


def _create_provider() -> PolicyProvider:
    policy, host = PolicyProvider(ConfigFile(paths.get_config_file()), _load_grants()), find_running_host()
    configured_port = policy.config.load().port  # Raises SetupError if the config is invalid.
    policy.own_ports.add(host.port if host else configured_port)
    return policy


def _parse_tool(name: str) -> ToolName:
    """Return the tool whose host list `name` uses."""
    for tool in TOOL_NAMES:
        if tool == name:
            return get_list_name(tool)
    raise Failure("invalid_arguments", f"--tool must be one of {', '.join(TOOL_NAMES)}, not {name!r}.")


def _load_settings() -> Settings:
    return ConfigFile(paths.get_config_file()).load()


def _load_grants() -> GrantStore:
    return GrantStore(paths.get_state_dir())
