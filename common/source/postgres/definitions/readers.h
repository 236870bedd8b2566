// Each of these adds one part to a catalog.
#pragma once

#include "common/source/postgres/definitions/scoped_queries.h"

namespace reckon::postgres {

absl::Status ReadColumns(ScopedQueries& queries, v1::Catalog& catalog);
// Constraints and indexes.
absl::Status ReadConstraints(ScopedQueries& queries, v1::Catalog& catalog);
// Tables, views, triggers, routines, types and all else that has a meaning only in PostgreSQL.
absl::Status ReadObjects(ScopedQueries& queries, v1::Catalog& catalog);
absl::Status ReadLargeObjects(ScopedQueries& queries, v1::Catalog& catalog);

absl::Status ReadSequenceStates(ScopedQueries& queries, v1::Catalog& catalog);
absl::Status ReadPublications(ScopedQueries& queries, v1::Catalog& catalog);

// For a row that begins with a kind, a name, a table's label and SQL that the server has printed.
v1::Definition& AddPrinted(const Result& rows, int row, v1::Catalog& catalog);

// Takes what array_to_string() has joined with chr(1).
std::vector<std::string> SplitNames(std::string_view joined);

}  // namespace reckon::postgres
