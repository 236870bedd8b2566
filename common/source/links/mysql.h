// The replication of MySQL and MariaDB, as positions show it. No I/O.
#pragma once

#include <vector>

#include "common/source/links/gtids.h"
#include "common/source/links/link.h"

namespace reckon::mysql {

// An offset holds a place within a file of the binary log in this many bits, and above them the
// number of that file.
inline constexpr int kFileOffsetBits = 40;

// The same links in the same order, whoever the leader is.
std::vector<Link> LinksOf(const v1::Position& replica, const Leader& leader);

// Whether writes to `origin` could reach `replica`, over any number of hops.
bool MayFeed(const v1::Position& origin, const v1::Position& replica);

// As Link::shortfall, by GTIDs alone.
std::string GtidShortfall(const v1::Position& replica, const v1::Position& goal, Wanted wanted);

// Whether the server is seen to be a replica now. A transaction of its own in its log could then
// stop replication, at once or after a failover. Any other server's replicas need all its writes.
bool KeepsWritesOutOfLog(const v1::Position& server);

// Whether two servers have one id, and neither shows any sign of being a replica.
bool StandAlone(const v1::Position& one, const v1::Position& other);

// Whether it has channels, and yet is not seen to be a replica now.
bool LooksPromoted(const v1::Position& server);

}  // namespace reckon::mysql
