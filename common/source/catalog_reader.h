// How an engine describes what a database holds beside rows. common/catalog compares two of them.
#pragma once

#include <cstdint>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/status.h"
#include "common/source/table_name.h"
#include "reckon/v1/catalog.pb.h"

namespace reckon {

// The kinds of definition that more than one engine has. docs/definitions.md lists all.
namespace kind {
inline constexpr const char* kTable = "table";
inline constexpr const char* kColumn = "column";
inline constexpr const char* kIndex = "index";
inline constexpr const char* kConstraint = "constraint";
inline constexpr const char* kTrigger = "trigger";
inline constexpr const char* kView = "view";
inline constexpr const char* kRoutine = "routine";
inline constexpr const char* kSequence = "sequence";
}  // namespace kind

// The part of a database that a catalog covers.
struct CatalogScope {
  std::vector<TableName> tables;
  // Also what belongs to no table, such as views and routines.
  bool is_whole = false;
  // Narrows that to some schemas. Objects are named as if these were the default ones.
  std::vector<std::string> schemas;

  // The label of a table in the scope, or else `name`.
  std::string LabelOf(std::string_view schema, std::string_view name) const;
  bool Has(std::string_view schema, std::string_view name) const;
};

// Each method that reads adds its part to `catalog`, and leaves the others alone. Not thread-safe.
class CatalogReader {
 public:
  virtual ~CatalogReader() = default;

  virtual std::string dialect() const = 0;

  // A table's columns come in their order.
  virtual absl::Status ReadDefinitions(const CatalogScope& scope, v1::Catalog& catalog,
                                       const std::stop_token& stop) = 0;

  virtual absl::Status ReadSequences(const CatalogScope& /*scope*/, v1::Catalog& /*catalog*/,
                                     const std::stop_token& /*stop*/) {
    return absl::OkStatus();
  }

  virtual absl::Status ReadReplication(const CatalogScope& /*scope*/, v1::Catalog& /*catalog*/,
                                       const std::stop_token& /*stop*/) {
    return absl::OkStatus();
  }

  // A query that makes one of this database's sequences go on as if it had just given `value`,
  // which is on its stride. It gives a row if it has moved it, and never moves it back.
  virtual std::string MoveSql(const v1::SequenceState& /*sequence*/, int64_t /*value*/) const {
    return "";
  }
};

struct DefinitionName {
  std::string_view kind;
  std::string_view name;
  // A label, or empty.
  std::string_view table;
};

// Takes any bytes.
v1::Definition& AddDefinition(const DefinitionName& name, std::string_view text,
                              std::string canonical, v1::Catalog& catalog);
void AddHidden(std::string_view kind, std::string_view table, std::string_view why,
               v1::Catalog& catalog);

}  // namespace reckon
