#include "common/source/mysql/reading.h"

#include <fmt/format.h>

#include <algorithm>

#include "common/base/text.h"
#include "common/row/format.h"
#include "common/source/dense_keys.h"

namespace reckon::mysql {
namespace {

// Well within the least max_allowed_packet that servers have by default.
constexpr size_t kMaxLookupBytes = 256 << 10;
// With 30,000 keys in a list, both servers' planners give up on the index and scan the table. Lists
// of 900 and of 5,000 take the same time for each key.
constexpr size_t kMaxIndexedKeys = 2000;

std::vector<std::string> ColumnsOf(const Layout& layout, std::span<const size_t> columns) {
  std::vector<std::string> names;
  for (const size_t column : columns)
    names.push_back("t." + Identifier(layout.table().columns[column].name));
  return names;
}

// For each column of a key, what turns a literal into its character set and collation, if anything
// has to. MariaDB does that by itself for one column, but in a list of rows it compares the bytes.
absl::StatusOr<std::vector<std::string>> TextConversions(Connection& connection,
                                                         const RowRequest& request) {
  const Layout& layout = request.layout;
  std::vector<std::string> conversions(layout.key_width());
  for (size_t place = 0; place < conversions.size() && conversions.size() > 1; ++place) {
    const Column& column = layout.table().columns[layout.read_order()[place]];
    if (!column.type.is_text()) continue;
    ASSIGN_OR_RETURN(const auto rows,
                     connection.Query(fmt::format(
                         "SELECT CHARSET(MAX(t.{0})), COLLATION(MAX(t.{0})) FROM {1} AND 1 = 0",
                         Identifier(column.name), RowsSql(request.table))));
    const Connection::TextRow& own = rows.at(0);
    if (own[0] != "utf8mb4" && own[0] != "binary")
      conversions[place] = fmt::format(" USING {}) COLLATE {}", own[0], own[1]);
  }
  return conversions;
}

// Nothing for a key that SQL's equality would not find.
std::optional<std::string> KeyLiteral(std::string_view key,
                                      std::span<const std::string> conversions) {
  std::vector<std::string> parts;
  for (const Value value : SplitValues(key)) {
    std::optional<std::string> literal = LiteralOf(value);
    if (!literal) return std::nullopt;
    parts.push_back(*std::move(literal));
    const size_t place = parts.size() - 1;
    if (value.tag == Tag::kText && place < conversions.size() && !conversions[place].empty())
      parts.back() = "CONVERT(" + parts.back() + conversions[place];
  }
  return fmt::format("({})", fmt::join(parts, ", "));
}

// Keys that are spelled alike lie close together in the index, and reading them together saves the
// server a third of its time.
std::vector<std::string> JoinInLists(std::vector<std::string> literals, size_t most_in_a_list) {
  std::ranges::sort(literals);
  std::vector<std::string> lists;
  size_t listed = 0;
  for (const std::string& literal : literals) {
    if (lists.empty() || listed == most_in_a_list || lists.back().size() > kMaxLookupBytes) {
      lists.emplace_back();
      listed = 0;
    }
    lists.back().append(listed++ == 0 ? "" : ",").append(literal);
  }
  return lists;
}

// That the text's conversion to Unicode says all there is to say about it. Within one character set
// it has to come back as it was. Against another it is enough that no code became a question mark.
std::string SurvivesUnicode(const std::string& text, const Column& column, const Model& model) {
  const std::string unicode = "CONVERT(" + text + " USING utf8mb4)";
  if (model.column.lossy_charset == column.lossy_charset) {
    return fmt::format("CAST(CONVERT({} USING {}) AS BINARY) = CAST({} AS BINARY)", unicode,
                       column.lossy_charset, text);
  }
  return fmt::format("CHAR_LENGTH(REPLACE({}, '?', '')) = CHAR_LENGTH(REPLACE({}, '?', ''))",
                     unicode, text);
}

// As Statement::SetLastAsCompanionOf() takes it. Empty for a column that needs none.
std::string CompanionOf(const std::string& term, const Column& column, const Model& model) {
  if (column.form == Form::kTypedJson && model.column.form == Form::kTypedJson)
    return fmt::format("IF({0} = CAST(CAST({0} AS CHAR) AS JSON), NULL, '')", term);
  if (column.lossy_charset.empty()) return "";
  // An expression whose result would pass max_allowed_packet gives NULL. A quarter of the text
  // fits, since no character grows more than threefold.
  constexpr int kParts = 4;
  std::vector<std::string> parts;
  for (int part = 0; part < kParts; ++part) {
    const std::string length = fmt::format("(CHAR_LENGTH({}) DIV {} + 1)", term, kParts);
    parts.push_back(SurvivesUnicode(
        fmt::format("SUBSTRING({0}, {1} * {2} + 1, {2})", term, part, length), column, model));
  }
  return fmt::format(
      "IF({0} IS NULL OR COALESCE({1}, {2}), NULL, COALESCE(CAST({0} AS BINARY), X''))", term,
      SurvivesUnicode(term, column, model), fmt::join(parts, " AND "));
}

absl::StatusOr<Statement> PrepareSelect(Connection& connection, const RowRequest& request,
                                        const std::string& condition) {
  const Layout& layout = request.layout;
  const std::vector<size_t>& order = layout.read_order();
  std::vector<std::string> terms;
  std::vector<std::pair<size_t, std::string>> companions;
  const auto add = [&](size_t index) {
    const Column& column = layout.table().columns[index];
    const std::string term = "t." + Identifier(column.name);
    const size_t place = std::ranges::find(order, index) - order.begin();
    const Model excluded{{.lossy_charset = column.lossy_charset}};
    std::string companion =
        CompanionOf(term, column, place < order.size() ? layout.model(place) : excluded);
    if (!companion.empty()) companions.emplace_back(terms.size(), std::move(companion));
    // The library cannot fetch a vector as such.
    terms.push_back(column.form == Form::kVector ? "CAST(" + term + " AS BINARY)" : term);
  };
  std::ranges::for_each(order, add);
  if (!request.verbatim.empty()) terms.emplace_back("NULL");
  std::ranges::for_each(request.verbatim, add);
  std::transform(companions.rbegin(), companions.rend(), std::back_inserter(terms),
                 [](const auto& companion) { return companion.second; });
  ASSIGN_OR_RETURN(
      Statement statement,
      Statement::Prepare(connection, fmt::format("SELECT {} FROM {}{}", fmt::join(terms, ", "),
                                                 RowsSql(request.table), condition)));
  for (const auto& [column, sql] : companions) statement.SetLastAsCompanionOf(column);
  statement.SetVerbatimFrom(order.size());
  return statement;
}

absl::Status CheckLayout(Connection& connection, const RowRequest& request) {
  ASSIGN_OR_RETURN(const Schema schema, ReadSchema(connection, request.table));
  return CheckUnchanged(request.layout, schema);
}

// One condition for each statement of a lookup. Nothing if only a scan can find the keys.
absl::StatusOr<std::optional<std::vector<std::string>>> KeyConditions(
    Connection& connection, const RowRequest& request, std::span<const std::string_view> keys) {
  const Layout& layout = request.layout;
  const std::vector<std::string> key =
      ColumnsOf(layout, std::span(layout.read_order()).first(layout.key_width()));
  const bool has_index = layout.schema().key.size() == layout.table().key.size();
  // Without an index a range takes a scan too, and a read of so many keys may be one of hundreds.
  if (!has_index && keys.size() >= kManyKeys) return std::nullopt;
  if (const std::optional<IntegerRange> range = DenseRangeOf(keys, layout))
    return std::vector{fmt::format(" AND {} BETWEEN {} AND {}", key[0], range->first, range->last)};
  ASSIGN_OR_RETURN(const auto conversions, TextConversions(connection, request));
  std::vector<std::string> literals;
  literals.reserve(keys.size());
  for (const std::string_view each : keys) {
    std::optional<std::string> literal = KeyLiteral(each, conversions);
    if (!literal) return std::nullopt;
    literals.push_back(*std::move(literal));
  }
  std::vector<std::string> lists =
      JoinInLists(std::move(literals), has_index ? kMaxIndexedKeys : SIZE_MAX);
  // Without an index, each list would take a scan.
  if (lists.size() > 1 && !has_index) return std::nullopt;
  for (std::string& list : lists)
    list = fmt::format(" AND ({}) IN ({})", fmt::join(key, ", "), list);
  return lists;
}

}  // namespace

std::optional<std::string> LiteralOf(Value value) {
  if (value.tag == Tag::kNull || value.tag == Tag::kJson || value.tag == Tag::kArray ||
      (IsNumber(value.tag) && !DecimalOf(value)))
    return std::nullopt;
  if (value.tag == Tag::kBytes) return "X'" + Hex(value.payload) + "'";
  std::string text = FormatValue(value);
  if (value.tag == Tag::kTimestamp) text.pop_back();
  return IsNumber(value.tag) ? text : Literal(text);
}

absl::StatusOr<Statement> PrepareScan(Connection& connection, const RowRequest& request,
                                      const std::string& condition) {
  RETURN_IF_ERROR(CheckLayout(connection, request));
  return PrepareSelect(connection, request, condition);
}

absl::StatusOr<bool> LookUpRows(Connection& connection, const RowRequest& request,
                                std::span<const std::string_view> keys,
                                const RowConsumer& consume) {
  const Layout& layout = request.layout;
  RETURN_IF_ERROR(CheckLayout(connection, request));
  ASSIGN_OR_RETURN(const auto conditions, KeyConditions(connection, request, keys));
  if (!conditions) return false;
  for (const std::string& condition : *conditions) {
    absl::StatusOr<Statement> statement = PrepareSelect(connection, request, condition);
    // No literal is sure to equal one.
    if (statement.ok() && statement->HasFloats(layout.key_width())) return false;
    const absl::Status read =
        statement.ok() ? statement->Fetch([&](const RowBatch& rows) { return consume(rows); })
                       : statement.status();
    // Such as a key that the column's character set cannot hold.
    if (ErrorNumberOf(read) != 0 && ReasonOf(read) == Reason::kDatabaseError) return false;
    RETURN_IF_ERROR(read);
  }
  return true;
}

}  // namespace reckon::mysql
