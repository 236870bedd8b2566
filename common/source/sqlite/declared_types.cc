#include "common/source/sqlite/declared_types.h"

#include <absl/strings/ascii.h>

#include <map>
#include <optional>
#include <string>

#include "common/base/units.h"
#include "common/source/capacity.h"
#include "common/source/sql_tokens.h"

namespace reckon::sqlite {
namespace {

using Meaning = v1::ColumnMeaning;

// It follows the rules by which SQLite gives a column its affinity.
Capacity DeclaredCapacity(const std::string& type) {
  static const std::map<std::string, int> kIntegerBits = {
      {"tinyint", 8}, {"smallint", 16}, {"mediumint", 24}, {"int", 32}};
  const sql::Tokens tokens = sql::Tokenize(type);
  const size_t open = sql::Find(tokens, {"("});
  const std::optional<int> size = ParseWhole<int>(sql::At(tokens, open + 1).text);
  const auto has = [&](std::string_view part) { return type.find(part) != std::string::npos; };
  if (has("int")) {
    const auto bits = kIntegerBits.find(sql::At(tokens, 0).text);
    return IntegerCapacity(bits == kIntegerBits.end() ? 64 : bits->second);
  }
  if (has("char") || has("clob") || has("text")) return LengthCapacity(Meaning::FAMILY_TEXT, size);
  if (has("blob")) return CapacityOf(Meaning::FAMILY_BYTES);
  if (has("real") || has("floa") || has("doub")) return FloatCapacity(/*is_double=*/true);
  if (has("bool")) return BooleanCapacity();
  if (!has("decimal") && !has("numeric")) return {};
  if (!size) return CapacityOf(Meaning::FAMILY_EXACT_NUMBER);
  return DecimalCapacity(*size, ParseWhole<int>(sql::At(tokens, open + 3).text).value_or(0));
}

}  // namespace

Meaning MeaningOfType(std::string_view declared) {
  const std::string type = absl::AsciiStrToLower(std::string(declared));
  Meaning meaning;
  *meaning.mutable_declared() = DeclaredCapacity(type);
  const Meaning::Family family = meaning.declared().family();
  *meaning.mutable_actual() = CapacityOf(family);
  if (family == Meaning::FAMILY_FLOAT) *meaning.mutable_actual() = meaning.declared();
  // It keeps a whole number in 64 bits, and any other as a double.
  if (family == Meaning::FAMILY_EXACT_NUMBER) {
    const bool is_whole = meaning.declared().has_precision() && meaning.declared().precision() == 0;
    *meaning.mutable_actual() = is_whole ? IntegerCapacity(64) : FloatCapacity(/*is_double=*/true);
  }
  return meaning;
}

}  // namespace reckon::sqlite
