// Reads a database's catalog, and fits it to the tables that are compared.
#pragma once

#include <absl/functional/function_ref.h>

#include <span>
#include <string>

#include "common/row/layout.h"
#include "common/source/catalog_reader.h"
#include "common/source/database.h"

namespace reckon {

struct CatalogParts {
  bool definitions = false;
  bool sequences = false;
  bool replication = false;
};

// A scope with no tables yet. It is whole if these patterns of tables have "*" or "SCHEMA.*".
CatalogScope ScopeOfPatterns(std::span<const std::string> patterns);

// `rules_of` takes a table's label. Columns that its rules exclude are left out, and others go by
// their new names.
absl::StatusOr<v1::Catalog> ReadCatalog(
    Database& database, CatalogScope scope, const CatalogParts& parts,
    absl::FunctionRef<const Rules&(const std::string&)> rules_of, const std::stop_token& stop);

// Makes two catalogs cover the same tables: those of `labels` that both have, in any letter case.
// What belongs to no table stays only if both have it. Where there is one table in all, each side
// may call it by any name.
void AlignCatalogs(std::span<const std::string> labels, v1::Catalog& source, v1::Catalog& target);

}  // namespace reckon
