// The catalogs of a job's nodes, and what a job says that it has left out.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "common/catalog/inspection.h"
#include "server/jobs/reconciler.h"

namespace reckon {

struct CatalogSubject {
  std::string dataset;
  // By Role: the name of this node or of a peer.
  std::array<std::string, 2> nodes;
  // The tables that are compared.
  std::vector<std::string> labels;
  // The job is about some of the dataset's tables, and so not about what belongs to none.
  bool tables_only = false;
};

// It leaves `await_target` unset. The fleet and the token must outlive the result.
CatalogSources CatalogSourcesOf(const Fleet& fleet, const CatalogSubject& subject,
                                const std::stop_token& stop);

// What the dataset's settings keep out of the comparison of these tables, for the closing line.
std::vector<std::string> DescribeLeftOut(const DatasetTables& dataset,
                                         const std::vector<std::string>& labels);

}  // namespace reckon
