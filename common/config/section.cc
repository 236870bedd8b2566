#include "common/config/section.h"

#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "common/base/text.h"

namespace reckon {

absl::StatusOr<toml::table> ParseToml(std::string_view text) {
  try {
    return toml::parse(text);
  } catch (const toml::parse_error& error) {
    return Fail(Reason::kBadInput, "line {}: {}", error.source().begin.line,
                Inert(error.description()));
  }
}

std::vector<std::string> Section::Keys() const {
  std::vector<std::string> keys;
  for (const auto& [key, value] : table_) keys.emplace_back(key.str());
  return keys;
}

std::string Section::Text(std::string_view key) {
  std::string text = table_[key].value_or("");
  if (Has(key) && text.empty()) Reject(key, "it must be text in quotes, and not empty");
  return text;
}

std::vector<std::string> Section::List(std::string_view key) {
  if (!Has(key)) return {};
  const toml::array* array = table_[key].as_array();
  if (array == nullptr) return {Text(key)};
  std::vector<std::string> list;
  for (const toml::node& item : *array) {
    if (list.emplace_back(item.value_or("")).empty()) {
      Reject(key, "each item must be text in quotes, and not empty");
    }
  }
  return list;
}

std::vector<double> Section::Numbers(std::string_view key) {
  std::vector<double> numbers;
  const toml::array* array = table_[key].as_array();
  if (array != nullptr && std::ranges::all_of(*array, &toml::node::is_number)) {
    for (const toml::node& item : *array) numbers.push_back(item.value_or(0.0));
  } else if (Has(key)) {
    Reject(key, "it must be a list of numbers");
  }
  return numbers;
}

bool Section::Flag(std::string_view key) {
  if (Has(key) && !table_[key].is_boolean()) Reject(key, "it must be true or false");
  return table_[key].value_or(false);
}

std::string Section::Digits(std::string_view key) const {
  const std::optional<int64_t> number = table_[key].value_exact<int64_t>();
  return number ? std::to_string(*number) : "";
}

void Section::Count(std::string_view key, uint64_t& out) {
  const int64_t count = table_[key].value_exact<int64_t>().value_or(0);
  if (count > 0) out = count;
  if (Has(key) && count <= 0) Reject(key, "it must be a whole number above zero");
}

Section Section::Table(std::string_view key) {
  static const toml::table empty;
  const toml::table* table = table_[key].as_table();
  if (Has(key) && table == nullptr) Reject(key, "it must be a table");
  return {table != nullptr ? *table : empty, fmt::format("{}{}.", path_, key), fault_};
}

std::string Section::Canonical(const std::set<std::string>& without) const {
  toml::table rest = table_;
  for (const std::string& key : without) rest.erase(key);
  std::ostringstream text;
  text << toml::json_formatter(rest);
  return text.str();
}

void Section::Require(std::string_view key) {
  if (!Has(key)) Reject(key, "it is missing");
}

bool Section::Check(std::string_view key, const absl::Status& status) {
  if (!status.ok()) Reject(key, MessageOf(status));
  return status.ok();
}

void Section::Reject(std::string_view key, std::string_view why) {
  const std::string line =
      Has(key) ? fmt::format("line {}: ", table_.get(key)->source().begin.line) : "";
  fault_.Update(Fail(Reason::kBadInput, "{}{}: {}", line, Inert(path_ + std::string(key)), why));
}

void Section::AllowOnly(const std::set<std::string>& keys) {
  for (const std::string& key : Keys()) {
    if (keys.contains(key)) continue;
    Reject(key, fmt::format("unknown key; the keys here are {}", fmt::join(keys, ", ")));
  }
}

}  // namespace reckon
