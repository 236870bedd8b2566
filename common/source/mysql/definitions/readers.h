// Each of these adds one part to a catalog.
#pragma once

#include "common/source/catalog_reader.h"
#include "common/source/mysql/connection.h"

namespace reckon::mysql {

// A table with its columns, indexes and constraints.
absl::Status ReadTableDefinition(Connection& connection, const CatalogScope& scope,
                                 const TableName& table, v1::Catalog& catalog);
// Triggers, views, routines, events and sequences.
absl::Status ReadObjects(Connection& connection, const CatalogScope& scope, v1::Catalog& catalog);

absl::Status ReadSequenceStates(Connection& connection, const CatalogScope& scope,
                                v1::Catalog& catalog);
absl::Status ReadFilters(Connection& connection, const CatalogScope& scope, v1::Catalog& catalog);

// Says that the user may not see `what`, and which statement lets it.
absl::StatusOr<std::string> DescribeLack(Connection& connection, std::string_view what,
                                         std::string_view privilege, std::string on = "");

// The names of the database's views or sequences. The server lists only those on which the user has
// some privilege, so the kind is marked as hidden in `catalog` unless that is sure to be all.
absl::StatusOr<std::vector<std::string>> ListOfKind(Connection& connection, std::string_view kind,
                                                    v1::Catalog& catalog);

}  // namespace reckon::mysql
