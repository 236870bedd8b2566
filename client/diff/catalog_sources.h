#pragma once

#include <span>

#include "client/diff/database_pair.h"
#include "common/catalog/inspection.h"

namespace reckon {

// The catalogs of the tables that both sides have. `databases` must outlive the result.
CatalogSources CatalogSourcesOf(DatabasePair& databases, std::span<const TableTask> tasks,
                                const DiffOptions& options);

}  // namespace reckon
