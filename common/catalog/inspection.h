// One whole comparison of what two databases hold beside rows, for `diff` and for a daemon.
#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "common/catalog/findings.h"
#include "common/catalog/reading.h"
#include "common/source/role.h"

namespace reckon {

// The two databases, however they are reached.
struct CatalogSources {
  // The tables that are compared, as the report calls them.
  std::vector<std::string> labels;
  // A failure says which side it is about.
  std::function<absl::StatusOr<v1::Catalog>(Role, const CatalogParts&)> read;
  // Waits until what the source shows now has reached the target. It returns false if no way to
  // wait is known.
  std::function<absl::StatusOr<bool>()> await_target;
};

struct Inspection {
  bool definitions = false;
  bool sequences = false;
};

// Always looks for tables that replication does not carry. What goes wrong is among the findings.
CatalogFindings InspectCatalogs(const CatalogSources& sources, const Inspection& inspection);

// Reads the source's catalog and then the target's, by Role, and aligns them.
absl::StatusOr<std::array<v1::Catalog, 2>> ReadCatalogs(const CatalogSources& sources,
                                                        const CatalogParts& parts);

// What a comparison of databases leaves out unless it is asked, in words for the closing line.
std::vector<std::string> DescribeUninspected(const Inspection& inspection);

// In the closing line, where their definitions may have been compared.
inline constexpr const char* kRowsOfDerived = "the rows of views and foreign tables";

}  // namespace reckon
