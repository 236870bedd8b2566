// Sets of GTIDs, in MySQL's and in MariaDB's form. No I/O.
#pragma once

#include <string>
#include <vector>

#include "reckon/v1/position.pb.h"

namespace reckon::mysql {

// Reads MariaDB's "0-1-42,…", or MySQL's "UUID:1-40:42:tag:1-7,…".
std::vector<v1::Position::Stream> ParseGtids(const std::string& text);

// Whether `holder` has any transaction that the other server wrote itself.
bool HasWritesOf(const v1::Position& holder, const v1::Position& writer);

// Whether two servers have some transaction in common, so that their GTIDs can be compared.
// `later` is the one that was read last.
bool ShareHistory(const v1::Position& earlier, const v1::Position& later);

// How many of the goal's transactions the replica lacks. Those that the goal's server wrote itself
// count only `with_own_writes`.
uint64_t TransactionsBehind(const v1::Position& replica, const v1::Position& goal,
                            bool with_own_writes);

}  // namespace reckon::mysql
