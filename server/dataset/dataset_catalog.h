#pragma once

#include "common/table/dataset_tables.h"
#include "reckon/v1/catalog.pb.h"
#include "reckon/v1/peer.pb.h"

namespace reckon {

// It shows nothing of a table that is not part of the dataset, and what belongs to no table only if
// the dataset has every table of the database or of a schema.
absl::StatusOr<v1::Catalog> ReadDatasetCatalog(const DatasetTables& dataset,
                                               const v1::ReadCatalogRequest& request,
                                               Database& database, const std::stop_token& stop);

}  // namespace reckon
