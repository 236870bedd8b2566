// A relation, for people. Sentences have no capital and no full stop, like every other message.
#pragma once

#include <string>

#include "common/source/topology.h"

namespace reckon {

// Such as "the target replicates the source".
std::string DescribeRelation(const Relation& relation);

// Such as "is fed by nothing", to follow the name of one side.
std::string DescribeInflow(Inflow::From from, Role role);

// A clause to append that has the SQL for seeing more. Empty if nothing is hidden.
std::string DescribeMissingGrant(const Inflow& inflow, std::string_view server);
std::string DescribeMissingGrants(const Relation& relation);

// Why the lag is unknown, and each way to make it known.
std::string DescribeUnknownLag(const Relation& relation);

}  // namespace reckon
