#include "common/source/links/gtids.h"

#include <absl/strings/str_split.h>

#include <algorithm>

#include "common/base/units.h"

namespace reckon::mysql {
namespace {

using Parts = std::vector<std::string>;
using Stream = v1::Position::Stream;
using Streams = std::vector<const Stream*>;

// What follows the UUID is runs of numbers, and tags that each begin a stream of their own.
void ParseSet(const Parts& parts, std::vector<Stream>& streams) {
  std::string name = parts[0];
  for (size_t i = 1; i < parts.size(); ++i) {
    const Parts ends = absl::StrSplit(parts[i], '-');
    const absl::StatusOr<uint64_t> first = ParseCount(ends.front());
    if (!first.ok()) {
      name = parts[0] + ':' + parts[i];
      continue;
    }
    if (streams.empty() || streams.back().name() != name) streams.emplace_back().set_name(name);
    Stream& stream = streams.back();
    const uint64_t last = ParseCount(ends.back()).value_or(*first);
    stream.set_writer(parts[0]);
    stream.set_count(stream.count() + last - *first + 1);
    stream.add_runs(*first);
    stream.add_runs(last);
  }
}

Streams AllOf(const v1::Position& server) {
  Streams all;
  for (const auto* list :
       {&server.streams(), &server.applied_streams(), &server.earlier_streams()}) {
    for (const Stream& stream : *list) all.push_back(&stream);
  }
  return all;
}

// Null if the server has nothing of that stream.
const Stream* Find(const v1::Position& server, const Stream& like) {
  const Stream* found = nullptr;
  for (const Stream* stream : AllOf(server)) {
    if (stream->name() == like.name() && stream->writer() == like.writer() &&
        (found == nullptr || stream->count() > found->count()))
      found = stream;
  }
  return found;
}

uint64_t LastOf(const Stream& stream) {
  return stream.runs().empty() ? stream.count() : *stream.runs().rbegin();
}

uint64_t CountCommon(const Stream& one, const Stream& other) {
  uint64_t common = 0;
  for (int i = 0, j = 0; i + 1 < one.runs_size() && j + 1 < other.runs_size();) {
    const uint64_t first = std::max(one.runs(i), other.runs(j));
    const uint64_t last = std::min(one.runs(i + 1), other.runs(j + 1));
    if (first <= last) common += last - first + 1;
    (one.runs(i + 1) == last ? i : j) += 2;
  }
  return common;
}

uint64_t CountLacking(const v1::Position& replica, const Stream& wanted) {
  const Stream* const held = Find(replica, wanted);
  if (!wanted.runs().empty())
    return wanted.count() - (held == nullptr ? 0 : CountCommon(wanted, *held));
  // In MariaDB only the numbers of one writer are sure to rise. Another's give just an estimate.
  if (held != nullptr && held->count() >= wanted.count()) return 0;
  uint64_t near = 0;
  for (const Stream* stream : AllOf(replica)) {
    if (stream->name() == wanted.name() && stream->count() < wanted.count())
      near = std::max(near, stream->count());
  }
  return wanted.count() - near;
}

}  // namespace

std::vector<Stream> ParseGtids(const std::string& text) {
  std::vector<Stream> streams;
  for (const std::string& gtid :
       Parts(absl::StrSplit(text, absl::ByAnyChar(", \n"), absl::SkipEmpty()))) {
    const Parts parts = absl::StrSplit(gtid, '-');
    if (gtid.find(':') != std::string::npos) {
      ParseSet(absl::StrSplit(gtid, ':'), streams);
    } else if (parts.size() == 3) {
      Stream& stream = streams.emplace_back();
      stream.set_name(parts[0]);
      stream.set_writer(parts[1]);
      stream.set_count(ParseCount(parts[2]).value_or(0));
    }
  }
  return streams;
}

bool HasWritesOf(const v1::Position& holder, const v1::Position& writer) {
  return std::ranges::count(AllOf(holder), writer.log(), &Stream::writer) > 0;
}

bool IsAheadOf(const v1::Position& holder, const v1::Position& writer) {
  return std::ranges::any_of(AllOf(holder), [&](const Stream* held) {
    const Stream* const own = Find(writer, *held);
    return held->writer() == writer.log() && own != nullptr && LastOf(*held) > LastOf(*own);
  });
}

bool ShareHistory(const v1::Position& earlier, const v1::Position& later) {
  if (earlier.log() == later.log()) return false;
  const bool is_ahead = IsAheadOf(earlier, later);
  return std::ranges::any_of(AllOf(later), [&](const Stream* stream) {
    // MariaDB's servers often share an id.
    const bool is_namesake = is_ahead && stream->runs().empty() && stream->writer() == later.log();
    return !is_namesake && Find(earlier, *stream) != nullptr;
  });
}

uint64_t TransactionsBehind(const v1::Position& replica, const v1::Position& goal, Wanted wanted) {
  Streams streams;
  const auto want = [&](const Stream& stream) {
    if (wanted != Wanted::kReceived || stream.writer() != goal.log()) streams.push_back(&stream);
  };
  std::ranges::for_each(goal.streams(), want);
  // In MariaDB, a domain's last transaction vouches for the earlier ones only if the replica got
  // them all by one route. A replica that keeps no log knows only the last, and cannot be asked
  // more.
  for (const Stream& earlier : goal.earlier_streams()) {
    const auto last = std::ranges::find(goal.streams(), earlier.name(), &Stream::name);
    if (last != goal.streams().end() && last->writer() != earlier.writer() &&
        (last->writer() == replica.log() || Find(replica, earlier) != nullptr))
      want(earlier);
  }
  // A MariaDB replica need not log what it applies. On a primary these are left from an earlier
  // role.
  const bool was_promoted = goal.channels().empty() && goal.missing_grant().empty();
  for (const Stream& applied : goal.applied_streams()) {
    const auto has_passed = [&](const Stream* logged) {
      return logged->name() == applied.name() && logged->count() >= applied.count();
    };
    if (wanted != Wanted::kLogged && !was_promoted && std::ranges::none_of(streams, has_passed))
      want(applied);
  }
  uint64_t behind = 0;
  for (const Stream* stream : streams) {
    if (stream->writer() != replica.log()) behind += CountLacking(replica, *stream);
  }
  return behind;
}

}  // namespace reckon::mysql
