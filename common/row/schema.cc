#include "common/row/schema.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <numeric>

#include "common/base/bytes.h"
#include "common/base/sha256.h"
#include "common/base/text.h"

namespace reckon {
namespace {

// In the order of Kind.
constexpr auto kKindNames = std::to_array<std::string_view>(
    {"text", "number", "timestamp", "date", "time", "interval", "uuid", "bytes", "json"});

// In the order of Form.
constexpr auto kFormNames = std::to_array<std::string_view>(
    {"", "untyped", "untyped number", "untyped text", "declared text", "padded text", "enum", "set",
     "bit string", "point", "printed vector", "printed text", "json member", "bits", "money",
     "geometry", "vector", "typed json"});
static_assert(kFormNames.size() == static_cast<size_t>(Form::kTypedJson) + 1);

}  // namespace

std::string_view NameOf(Form form) { return kFormNames[static_cast<size_t>(form)]; }

Form FormNamed(std::string_view name) {
  const auto* found = std::ranges::find(kFormNames, name);
  return found == kFormNames.end() ? Form::kPlain : static_cast<Form>(found - kFormNames.begin());
}

std::string NameOf(Type type) {
  return std::string(kKindNames[static_cast<size_t>(type.kind)]) + (type.array ? "[]" : "");
}

std::optional<Type> TypeNamed(std::string_view name) {
  const bool array = name.ends_with("[]");
  if (array) name.remove_suffix(2);
  const auto* found = std::ranges::find(kKindNames, name);
  if (found == kKindNames.end()) return std::nullopt;
  return Type{static_cast<Kind>(found - kKindNames.begin()), array};
}

std::string AllTypeNames() {
  return fmt::format("{}, or one of these with []", fmt::join(kKindNames, ", "));
}

std::vector<std::string> Schema::MatchNames() const {
  std::vector<std::string> names;
  std::map<std::string, int> uses;
  for (const Column& column : columns) ++uses[names.emplace_back(FoldCase(column.name))];
  for (size_t i = 0; i < names.size(); ++i) {
    if (uses[names[i]] > 1) names[i] = columns[i].name;
  }
  return names;
}

std::optional<size_t> Schema::Find(std::string_view name) const {
  const auto exact = std::ranges::find(columns, name, &Column::name);
  if (exact != columns.end()) return exact - columns.begin();
  const std::vector<std::string> names = MatchNames();
  const auto folded = std::ranges::find(names, FoldCase(name));
  if (folded == names.end()) return std::nullopt;
  return folded - names.begin();
}

std::vector<size_t> Schema::EncodingOrder() const {
  const std::vector<std::string> names = MatchNames();
  std::vector<size_t> order(columns.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t column) {
    return std::pair<bool, std::string_view>(std::ranges::count(key, column) == 0, names[column]);
  });
  return order;
}

std::vector<std::string> Schema::KeyNames() const {
  std::vector<std::string> names;
  names.reserve(key.size());
  for (const size_t column : key) names.push_back(columns[column].name);
  return names;
}

std::string Schema::Id() const {
  const std::vector<std::string> names = MatchNames();
  ByteWriter description;
  description.Varint(key.size());
  for (const size_t column : EncodingOrder()) {
    description.Sized(names[column]);
    description.Sized(NameOf(columns[column].type));
  }
  description.Raw(rules);
  const Hash256 hash = Sha256().Add(description.view()).Finish();
  return Hex(BytesOf(hash).substr(0, 16));
}

}  // namespace reckon
