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

// Whether `holder` has later transactions of the writer's than the writer itself, which was read
// last. Unless a commit is under way, they come from a namesake or from before a reset of its log.
bool IsAheadOf(const v1::Position& holder, const v1::Position& writer);

// Which of a server's transactions another has to have.
enum class Wanted {
  // Those in its log, which its direct replicas get.
  kLogged,
  // Those that it did not write itself, which its siblings get too.
  kReceived,
  kAll,
};

uint64_t TransactionsBehind(const v1::Position& replica, const v1::Position& goal, Wanted wanted);

}  // namespace reckon::mysql
