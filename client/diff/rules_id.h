#pragma once

#include <string>

#include "client/diff/database_pair.h"

namespace reckon {

// Returns an id for everything that decides which canonical key a row of this table gets. It is
// empty if a side has no plan. Where two databases hold their keys in canonical form, it is the
// schema id, and so equals that of a daemon's report.
std::string RulesId(const DatabasePair::Plans& plans, const TableSpec& settings);

}  // namespace reckon
