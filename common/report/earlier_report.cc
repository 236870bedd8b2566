#include "common/report/earlier_report.h"

#include "common/base/line_reader.h"
#include "common/base/text.h"
#include "common/base/units.h"
#include "common/report/report_row.h"
#include "common/row/join_values.h"
#include "common/row/json_parts.h"

namespace reckon {
namespace {

constexpr size_t kMaxLineBytes = 256 << 20;
// As many as one repair takes. With more, comparing the table again is quicker than reading by key.
constexpr size_t kMaxKeys = 2'000'000;

EarlierReport::Key KeyOf(const v1::Row& row) {
  EarlierReport::Key key;
  for (const v1::KeyPart& part : row.key()) {
    if (auto& value = key[part.column()]; part.value().kind() != "null")
      value = part.value().text();
  }
  return key;
}

// A report is a file that people edit. Its canonical key counts only if it is well-formed, and is
// that of the key that is printed beside it.
bool IsSound(std::string_view canonical, const EarlierReport::Key& printed,
             const RowDescriber& describer) {
  if (!describer.has_key()) return !canonical.empty();
  const std::vector<Value> values = SplitValues(canonical);
  return JoinValues(values) == canonical && canonical.size() <= kMaxKeyBytes &&
         values.size() == describer.schema().key.size() &&
         KeyOf(describer.Describe(canonical, {.copies = 1}, {})) == printed;
}

}  // namespace

absl::StatusOr<EarlierReport> EarlierReport::Load(const std::string& path,
                                                  const std::stop_token& stop) {
  ASSIGN_OR_RETURN(LineReader lines, LineReader::Open(path, kMaxLineBytes));
  EarlierReport report;
  while (true) {
    ASSIGN_OR_RETURN(const std::optional<std::string_view> line, Within(path, lines.Next(stop)));
    if (!line) break;
    if (const absl::Status added = report.AddLine(*line); !added.ok()) {
      return Within(
          fmt::format("{} is no report from --format jsonl: line {}", path, lines.number()), added);
    }
  }
  if (report.same_.empty() && report.tables_.empty())
    return Fail(Reason::kBadInput, "{} has no rows and no summaries", path);
  return report;
}

absl::Status EarlierReport::AddLine(std::string_view line) {
  std::map<std::string, std::string> members;
  RETURN_IF_ERROR(ForEachJsonPart(line, JsonPart::Kind::kObject, [&](const JsonPart& member) {
    members[std::string(member.name)] =
        member.kind == JsonPart::Kind::kString ? member.text : member.source;
    return absl::OkStatus();
  }));
  const bool is_summary = members["type"] == "summary";
  if (is_summary && (members["verdict"] != "incomplete" || !members["rules_id"].empty()))
    rules_ids_[members["table"]].insert(members["rules_id"]);
  if (is_summary && members["verdict"] == "same") {
    same_.insert(members["table"]);
  } else if (is_summary) {
    Table& table = tables_[members["table"]];
    table.summarised = true;
    table.unfinished =
        table.unfinished || (members["verdict"] != "different" && members["reason"] != "unsettled");
    for (const char* count : {"missing", "extra", "changed", "unsettled"})
      table.differing += ParseCount(members[count]).value_or(0);
  } else if (members["type"] == "row" && tables_[members["table"]].rows.size() < kMaxKeys) {
    Table& table = tables_[members["table"]];
    table.listed += ParseCount(members["copies"]).value_or(1);
    Row& row = table.rows.emplace_back();
    row.canonical_key = FromHex(members["canonical_key"]).value_or("");
    return ForEachJsonPart(members["key"], JsonPart::Kind::kObject, [&](const JsonPart& part) {
      if (std::optional<std::string>& value = row.key[std::string(part.name)];
          part.kind != JsonPart::Kind::kNull)
        value = part.text;
      return absl::OkStatus();
    });
  }
  return absl::OkStatus();
}

std::string EarlierReport::NameFor(const std::string& label,
                                   const std::string& qualified_name) const {
  for (const std::string& name : {ValidUtf8(label), ValidUtf8(qualified_name)}) {
    if (tables_.contains(name)) return name;
  }
  return "";
}

std::vector<std::string> EarlierReport::OtherTables(const std::set<std::string>& known) const {
  std::vector<std::string> others;
  for (const auto& [name, table] : tables_) {
    if (!table.rows.empty() && !known.contains(name)) others.push_back(name);
  }
  return others;
}

bool EarlierReport::IsWhole(const std::string& table) const {
  const auto found = tables_.find(table);
  // Fewer rows than it counted means --limit or --summary.
  return found != tables_.end() && found->second.summarised && !found->second.unfinished &&
         found->second.listed == found->second.differing;
}

bool EarlierReport::HasRules(const std::string& table, const std::string& rules_id) const {
  const auto found = rules_ids_.find(table);
  return !rules_id.empty() && found != rules_ids_.end() && found->second == std::set{rules_id};
}

bool EarlierReport::Listing::Has(const v1::Row& row) const {
  return canonical_keys ? canonical_keys->contains(row.canonical_key()) : keys.contains(KeyOf(row));
}

EarlierReport::Listing EarlierReport::ListingOf(const std::string& table, const Schema& schema,
                                                const std::string& rules_id) const {
  const std::vector<Row>& rows = tables_.at(table).rows;
  const RowDescriber describer(schema);
  const auto is_sound = [&](const Row& row) {
    return IsSound(row.canonical_key, row.key, describer);
  };
  Listing listing;
  if (HasRules(table, rules_id) && std::ranges::all_of(rows, is_sound)) {
    listing.canonical_keys.emplace();
    for (const Row& row : rows) listing.canonical_keys->insert(row.canonical_key);
  } else {
    for (const Row& row : rows) listing.keys.insert(row.key);
  }
  return listing;
}

}  // namespace reckon
