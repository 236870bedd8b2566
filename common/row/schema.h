#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace reckon {

// What a column's values mean, whatever the engine calls the type.
enum class Kind : uint8_t {
  // Also any type with no rule of its own, and SQLite's columns, whose values go by storage class.
  kText,
  kNumber,
  kTimestamp,
  kDate,
  kTime,
  kInterval,
  kUuid,
  kBytes,
  kJson,
};

struct Type {
  Kind kind = Kind::kText;
  bool array = false;

  bool is_text() const { return kind == Kind::kText && !array; }
  bool operator==(const Type&) const = default;
};

// Such as "number" or "uuid[]".
std::string NameOf(Type type);
std::optional<Type> TypeNamed(std::string_view name);
// For error messages.
std::string AllTypeNames();

// How a column holds its values, where that decides which conversions are certain for it. An array
// has the form of its elements.
enum class Form : uint8_t {
  // As its kind says. Plain text is a file's, which may spell a value of any type.
  kPlain,

  // These are of the kind text. The first three are SQLite's, by what the column is declared as.
  kUntyped,
  kUntypedNumber,
  kUntypedText,
  kDeclared,
  // char(n), without its padding.
  kPadded,
  // MySQL's.
  kEnum,
  kSet,
  // These four are in PostgreSQL's printed form. The last is any type with no rule of its own.
  kBitString,
  kPoint,
  kPrintedVector,
  kPrinted,
  // A member of the objects of JSON Lines, whose values each have a JSON type of their own.
  kJsonMember,

  // Numbers: MySQL's BIT, and PostgreSQL's money.
  kBits,
  kMoney,
  // Bytes, on MySQL.
  kGeometry,
  kVector,
  // MySQL's JSON, which can hold dates and other values that its text shows as strings.
  kTypedJson,
};

// Such as "bit string". Empty for kPlain, which is also what an unknown name gives.
std::string_view NameOf(Form form);
Form FormNamed(std::string_view name);

struct Column {
  std::string name;
  Type type;
  // A timestamp with no zone, which is stored as if it were in UTC.
  bool zoneless = false;
  // For an untyped column that is compared with a file: what the file's text would become in it.
  std::optional<Type> imports_as;
  // It is in a file with semicolons, as are those of countries that write a thousand as 1.000.
  bool may_group_by_point = false;

  Form form = Form::kPlain;
  // The width of MySQL's BIT.
  int bits = 0;
  // 32 or 64 for a server's floats, and otherwise zero.
  int float_bits = 0;
  // The decimals of its currency. Money is stored as if there were two, whatever the locale.
  int money_decimals = 2;
  // How its database prints an amount of zero, which shows the currency and the decimal mark.
  std::string money_zero;
  // MySQL's name for its character set, if that has codes that do not come back from Unicode. A
  // value with such a code is stored as its own bytes.
  std::string lossy_charset;
  // In the schema of compared columns: what this one is stored as, if it is converted.
  std::string converted_from;

  bool is_untyped() const { return form >= Form::kUntyped && form <= Form::kUntypedText; }
  bool is_declared_text() const { return form >= Form::kUntypedText && form <= Form::kEnum; }
  bool operator==(const Column&) const = default;
};

struct Schema {
  // In the table's order, spelled as the table spells them.
  std::vector<Column> columns;
  // Indexes into `columns`, in the key's order. Empty for a table with no key.
  std::vector<size_t> key;
  // As ValueRules::text().
  std::string rules;

  // For each column, the name by which it pairs with the other side's: its case is folded, unless
  // that would confuse it with another column.
  std::vector<std::string> MatchNames() const;

  // The column of exactly this name, or else the one that differs only in letter case.
  std::optional<size_t> Find(std::string_view name) const;

  // The order of values in a canonical row: the key's columns, then the rest, each by match name.
  std::vector<size_t> EncodingOrder() const;

  std::vector<std::string> KeyNames() const;

  // Equal for two schemas exactly when their canonical rows can be compared.
  std::string Id() const;

  bool operator==(const Schema&) const = default;
};

}  // namespace reckon
