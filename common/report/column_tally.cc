#include "common/report/column_tally.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>

#include "common/base/text.h"
#include "common/row/conversion.h"
#include "common/row/read_as.h"
#include "common/row/spelling.h"

namespace reckon {
namespace {

constexpr int kMaxHintedScale = 17;

using Remedy = ColumnTally::Remedy;

bool Turns(const ValueRules& rules, Value from, Value to) {
  ByteWriter applied;
  rules.Apply(from, applied);
  return FirstValue(applied.view()) == to;
}

// Whether the rule turns one value into the other, as it does if one side has stored a rounded
// copy. It is not enough that both round to the same value: those may truly differ.
bool Settles(const ValueRules& rules, Value left, Value right) {
  return Turns(rules, left, right) || Turns(rules, right, left);
}

bool ReadAlike(Type type, Value left, Value right) {
  // No type is suggested for a number with a decimal comma, or for one such as 1.500. In a file
  // with semicolons or decimal commas, that could mean 1.5 or 1500, and the option would then fail.
  const auto read = [type](Value value, ByteWriter& out) {
    const size_t mark =
        value.tag == Tag::kText ? value.payload.find_last_of(".,") : std::string_view::npos;
    if (type.kind == Kind::kNumber && mark != std::string_view::npos && value.payload[mark] == ',')
      return false;
    return ReadAs(type, value, out).ok() &&
           (value.tag != Tag::kText || CheckLonePoint(value.payload).ok());
  };
  std::array<ByteWriter, 2> out;
  return read(left, out[0]) && read(right, out[1]) && out[0].view() == out[1].view();
}

// Quoted if a shell would not pass it on as it is.
std::string ShellWord(const std::string& word) {
  const auto is_plain = [](char c) { return absl::ascii_isalnum(c) || c == '_' || c == '='; };
  if (std::ranges::all_of(word, is_plain)) return word;
  return "'" + absl::StrReplaceAll(word, {{"'", R"('\'')"}}) + "'";
}

void AddRoundings(Value left, Value right, std::vector<Remedy>& remedies) {
  const bool numbers = IsNumber(left.tag) && IsNumber(right.tag);
  for (const bool truncate : {false, true}) {
    for (int digits = numbers ? kMaxHintedScale : kMaxTimestampPrecision; digits >= 0; --digits) {
      ValueRules rules{.truncate = truncate};
      (numbers ? rules.number_scale : rules.timestamp_precision) = digits;
      if (!Settles(rules, left, right)) continue;
      remedies.push_back({fmt::format("--{} {}{}", numbers ? "number-scale" : "timestamp-precision",
                                      digits, truncate ? " --truncate" : ""),
                          rules});
    }
  }
}

void AddTypes(const Column& column, Value left, Value right, std::vector<Remedy>& remedies) {
  // The option cannot name a column with = in its name, nor the report show one that it escapes.
  if (column.name.find('=') != std::string::npos || Inert(column.name) != column.name) return;
  for (const Kind kind : {Kind::kNumber, Kind::kTimestamp, Kind::kUuid, Kind::kJson}) {
    if (FindConversion(column, Model::Stated({kind})) != nullptr && ReadAlike({kind}, left, right))
      remedies.push_back({"--type " + ShellWord(column.name + "=" + NameOf(Type{kind}))});
  }
}

}  // namespace

ColumnTally::ColumnTally(const Schema& schema)
    : counts_(schema.columns.size()), key_width_(schema.key.size()), rules_(schema.rules) {
  for (const size_t column : schema.EncodingOrder()) columns_.push_back(schema.columns[column]);
}

std::vector<Remedy> ColumnTally::RemediesFor(const Column& column, Value left, Value right) const {
  std::vector<Remedy> remedies = {{"--trim-spaces", {.trim_spaces = true}},
                                  {"--empty-as-null", {.empty_as_null = true}}};
  std::erase_if(remedies, [&](const Remedy& each) { return !Settles(each.rules, left, right); });
  // Rounding twice is not the same as rounding once, and --truncate changes the rule in force too.
  const bool is_rounded = std::ranges::any_of(
      std::array{"number_scale", "timestamp_precision", "truncate"},
      [this](const char* rule) { return rules_.find(rule) != std::string::npos; });
  if (!is_rounded) AddRoundings(left, right, remedies);
  // A type is suggested only for text that no rule applies to. A rule changes how text is read, and
  // a column that already has a type would be read differently in every row.
  if (rules_.empty() && column.type.is_text()) AddTypes(column, left, right, remedies);
  return remedies;
}

void ColumnTally::Add(std::string_view source, std::string_view target) {
  ++rows_;
  ByteReader left_values(source);
  ByteReader right_values(target);
  for (size_t place = 0; place < columns_.size(); ++place) {
    const Value left = ReadValue(left_values);
    const Value right = ReadValue(right_values);
    if (left == right) continue;
    ++counts_[place];
    if (remedies_ && remedies_->empty()) continue;
    const std::vector<Remedy> remedies = RemediesFor(columns_[place], left, right);
    if (!remedies_) remedies_ = remedies;
    std::erase_if(*remedies_, [&](const Remedy& remedy) {
      return std::ranges::count(remedies, remedy.option, &Remedy::option) == 0;
    });
  }
  if (!remedies_ || remedies_->empty()) return;
  // A rule that changes a key may give two rows the same one.
  for (const Value key : SplitValues(LeadingValues(source, key_width_)))
    std::erase_if(*remedies_, [&](const Remedy& remedy) { return !Turns(remedy.rules, key, key); });
}

void ColumnTally::Finish(v1::Summary& summary) const {
  for (size_t place = 0; place < columns_.size(); ++place) {
    if (counts_[place] == 0) continue;
    v1::ColumnCount& count = *summary.add_columns();
    count.set_column(columns_[place].name);
    count.set_rows(counts_[place]);
  }
  // A changed row may have been reported without its values.
  const bool saw_all =
      rows_ == summary.changed() && summary.missing() + summary.extra() + summary.unsettled() == 0;
  if (saw_all && remedies_ && !remedies_->empty())
    summary.set_hint(HintFor(remedies_->front().option));
}

std::string HintFor(std::string_view option) {
  return fmt::format("{} would settle every difference", option);
}

}  // namespace reckon
