#include "client/init/config_text.h"

#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "common/base/text.h"
#include "common/config/config.h"
#include "common/config/section.h"
#include "common/source/table_name.h"

namespace reckon {
namespace {

constexpr const char* kExampleUrl = "postgresql:///DATABASE";

template <typename Node>
std::string TomlOf(const Node& node) {
  std::ostringstream out;
  out << toml::toml_formatter(node, toml::format_flags::allow_unicode_strings);
  return out.str();
}

std::string TomlString(const std::string& text) { return TomlOf(toml::value(text)); }

std::string TomlList(std::vector<std::string> items) {
  std::ranges::transform(items, items.begin(), TomlString);
  return fmt::format("[{}]", fmt::join(items, ", "));
}

std::string PeerLine(const std::string& name, const std::vector<std::string>& addresses) {
  return fmt::format("{} = {}\n", TomlString(name),
                     addresses.size() == 1 ? TomlString(addresses.front()) : TomlList(addresses));
}

// A dataset's lines, after an empty one. Those that are left to be filled in are comments.
std::string DatasetBlock(const std::string& lines, bool is_complete) {
  std::string text = "\n";
  for (const std::string& line :
       std::vector<std::string>(absl::StrSplit(lines, '\n', absl::SkipEmpty())))
    text += (is_complete ? "" : "# ") + line + '\n';
  return text;
}

std::string ColumnsText(const std::vector<std::string>& columns) {
  if (columns.empty()) return R"({ id = "number", note = "text" })";
  std::vector<std::string> pairs;
  for (const std::string& column : columns) {
    const auto [name, type] = SplitSetting(column);
    pairs.push_back(TomlString(name) + " = " + TomlString(type));
  }
  return fmt::format("{{ {} }}", fmt::join(pairs, ", "));
}

// The offset at which a line begins, counting lines from 1, or the end if there is no such line.
size_t OffsetOfLine(const std::string& text, size_t line) {
  size_t offset = 0;
  while (--line > 0) offset = std::min(text.find('\n', offset), text.size() - 1) + 1;
  return offset;
}

}  // namespace

void FleetPlan::Add(const NodePlan& node) {
  peers[node.name] = {node.PeerAddress()};
  if (std::ranges::count(access["peer"], node.name) == 0) access["peer"].push_back(node.name);
}

std::string ConfigText(const FleetPlan& fleet, const NodePlan& node) {
  std::string text = fmt::format(
      R"(# Relative paths are taken from this file's folder.
node = "{}"
state_dir = "state"
listen = ["unix:reckon.sock"{}]
# metrics = "127.0.0.1:9464"
seed = "{}"

[tls]
ca = "ca.crt"
cert = "tls.crt"
key = "tls.key"

[access]
peer = {}
)",
      node.name, node.address ? ", " + TomlString(node.address->text()) : "",
      Hex(BytesOf(fleet.seed)), TomlList(fleet.access.at("peer")));
  for (const auto& [role, names] : fleet.access) {
    if (role != "peer" && !names.empty()) text += fmt::format("{} = {}\n", role, TomlList(names));
  }
  text += "\n[peers]\n";
  for (const auto& [name, addresses] : fleet.peers) {
    if (name != node.name) text += PeerLine(name, addresses);
  }
  return text;
}

std::string DatasetText(const InitOptions& options, const NodePlan& node) {
  const bool is_pushed = node.url == kPushUrl;
  const bool is_single = options.tables.size() == 1 && !IsPattern(options.tables.front());
  std::string lines = fmt::format("[datasets.{}]\nurl = {}\n", TomlString(options.dataset),
                                  TomlString(node.url.empty() ? kExampleUrl : node.url));
  if (is_single) {
    lines += "table = " + TomlString(options.tables.front()) + '\n';
  } else if (!is_pushed) {
    lines += "tables = " + (options.tables.empty() ? R"(["*"])" : TomlList(options.tables)) + '\n';
  }
  if (!options.key.empty() || is_pushed)
    lines += "key = " + (options.key.empty() ? R"(["id"])" : TomlList(options.key)) + '\n';
  // A database's columns are read as the types of the pushed copy.
  if (!is_pushed && !options.columns.empty())
    lines += "types = " + ColumnsText(options.columns) + '\n';
  lines += is_pushed ? "columns = " + ColumnsText(options.columns)
                     : fmt::format("share_values = {}", options.share_values);
  return DatasetBlock(lines, is_pushed ? !options.columns.empty() : !node.url.empty());
}

absl::StatusOr<std::string> DatasetsLike(const std::string& model, const NodePlan& node) {
  ASSIGN_OR_RETURN(const toml::table config, ParseToml(model));
  const toml::table* const datasets = config["datasets"].as_table();
  if (datasets == nullptr) return "";
  std::string text;
  // The node's URL takes the place of this one of the model's.
  std::string replaced;
  for (const auto& [name, settings] : *datasets) {
    toml::table dataset = *settings.as_table();
    const std::string url = dataset["url"].value_or("");
    if (replaced.empty() && url != kPushUrl) replaced = url;
    const bool has_url = url == replaced && !node.url.empty() && node.url != kPushUrl;
    if (url != kPushUrl) dataset.insert_or_assign("url", has_url ? node.url : kExampleUrl);
    // Logins and the leave to write are each node's own, and a second node must not run the
    // periodic jobs too, unless they move with the primary.
    for (const char* key : {"password_file", "repair_url", "repair_password_file", "wait_cmd"})
      dataset.erase(key);
    if (dataset["source"] != kAutoSource) dataset.erase("interval");
    const toml::table whole{{"datasets", toml::table{{name, std::move(dataset)}}}};
    text += DatasetBlock(TomlOf(whole), url == kPushUrl || has_url);
  }
  return text;
}

std::optional<std::string> WithPeer(const std::string& config, const NodePlan& node) {
  absl::StatusOr<toml::table> wanted = ParseToml(config);
  if (!wanted.ok()) return std::nullopt;
  toml::table* const peers = (*wanted)["peers"].as_table();
  toml::array* const role = (*wanted)["access"]["peer"].as_array();
  if (peers == nullptr || role == nullptr) return std::nullopt;

  // By offset, from the end, so that each insertion leaves the other's place as it is.
  std::map<size_t, std::string, std::greater<>> insertions;
  std::string text = config.ends_with('\n') ? config : config + '\n';
  insertions[OffsetOfLine(text, peers->source().begin.line + 1)] =
      PeerLine(node.name, {node.PeerAddress()});
  peers->insert(node.name, node.PeerAddress());
  if (std::ranges::none_of(
          *role, [&](const toml::node& each) { return each.value_or("") == node.name; })) {
    insertions[text.find('[', OffsetOfLine(text, role->source().begin.line)) + 1] =
        TomlString(node.name) + ", ";
    role->insert(role->begin(), node.name);
  }
  for (const auto& [offset, addition] : insertions) text.insert(offset, addition);

  const absl::StatusOr<toml::table> result = ParseToml(text);
  if (!result.ok() || *result != *wanted) return std::nullopt;
  return text;
}

}  // namespace reckon
