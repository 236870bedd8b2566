// PostgreSQL's replication, as positions show it. No I/O.
#pragma once

#include <vector>

#include "common/source/links/link.h"

namespace reckon::postgres {

// The same links in the same order, whoever the leader is.
std::vector<Link> LinksOf(const v1::Position& replica, const Leader& leader);

// Whether writes to `origin` could reach `replica`, over any number of hops.
bool MayFeed(const v1::Position& origin, const v1::Position& replica);

}  // namespace reckon::postgres
