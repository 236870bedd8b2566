#include "common/source/postgres/definitions/catalog_reader.h"

#include <absl/strings/str_split.h>

#include <regex>

#include "common/base/text.h"
#include "common/source/postgres/definitions/readers.h"
#include "common/source/postgres/definitions/spelling.h"

namespace reckon::postgres {
namespace {

class PostgresCatalogReader final : public CatalogReader {
 public:
  explicit PostgresCatalogReader(Sessions& sessions) : sessions_(sessions) {}

  std::string dialect() const override { return "postgresql"; }

  absl::Status ReadDefinitions(const CatalogScope& scope, v1::Catalog& catalog,
                               const std::stop_token& stop) override {
    ScopedQueries queries(sessions_, scope, stop);
    catalog.add_left_out("privileges, owners, comments, storage settings and publications");
    for (const auto read : {ReadColumns, ReadConstraints, ReadObjects, ReadLargeObjects})
      RETURN_IF_ERROR(read(queries, catalog));
    return absl::OkStatus();
  }

  absl::Status ReadSequences(const CatalogScope& scope, v1::Catalog& catalog,
                             const std::stop_token& stop) override {
    ScopedQueries queries(sessions_, scope, stop);
    return ReadSequenceStates(queries, catalog);
  }

  absl::Status ReadReplication(const CatalogScope& scope, v1::Catalog& catalog,
                               const std::stop_token& stop) override {
    ScopedQueries queries(sessions_, scope, stop);
    return ReadPublications(queries, catalog);
  }

  std::string MoveSql(const v1::SequenceState& sequence, int64_t value) const override {
    return fmt::format(
        "SELECT pg_catalog.setval(tableoid, {0}) FROM {1} "
        "WHERE ({0} - last_value::numeric - is_called::int * ({2})) * ({2}) >= 0",
        value, sequence.sql_name(), sequence.increment());
  }

 private:
  Sessions& sessions_;
};

}  // namespace

v1::Definition& AddPrinted(const Result& rows, int row, v1::Catalog& catalog) {
  // The server quotes a name that its version has as a keyword. A column's name is never quoted.
  static const std::regex kQuotedWord(R"re((^|[.(,])"([a-z_]+)"(?!"))re");
  const std::string_view what = rows.At(row, 0);
  std::string name = rows.Text(row, 1);
  if (what != kind::kColumn && name != rows.At(row, 2))
    name = std::regex_replace(name, kQuotedWord, "$1$2");
  return AddDefinition({what, name, rows.At(row, 2)}, rows.At(row, 3),
                       CanonicalSql(rows.At(row, 3)), catalog);
}

std::vector<std::string> SplitNames(std::string_view joined) {
  return absl::StrSplit(ValidUtf8(joined), '\1', absl::SkipEmpty());
}

std::unique_ptr<CatalogReader> MakeCatalogReader(Sessions& sessions) {
  return std::make_unique<PostgresCatalogReader>(sessions);
}

}  // namespace reckon::postgres
