#pragma once

#include <absl/functional/function_ref.h>

#include <optional>
#include <stop_token>
#include <string>

#include "server/jobs/peers.h"

namespace reckon {

// A repair's exchange with the peer that is its source. It stays open from one use to the next, so
// that the check before each commit is a single round trip, and moves from table to table, so that
// a repair of many tables takes one of the peer's calls. `peers` must outlive it. Not thread-safe.
class SourceLink {
 public:
  SourceLink(Peers& peers, std::string peer, std::string dataset)
      : peers_(peers), peer_(std::move(peer)), dataset_(std::move(dataset)) {}

  // Gives `work` the source's side of a table, opened for these reads. Each of its headers has
  // `stored`. `table` is as in an Open.
  absl::Status Use(const std::string& table, const v1::SourceReads& reads,
                   const std::stop_token& stop, absl::FunctionRef<absl::Status(Side&)> work);

  // Fails if the peer will not serve as the source for any table. It tries this one to find out.
  absl::Status CheckServesRepairs(const std::string& table, const std::stop_token& stop);

 private:
  absl::Status Open(const v1::ExchangeRequest& request);

  Peers& peers_;
  const std::string peer_;
  const std::string dataset_;
  // Ends the exchange. Each use has a token of its own, which is passed on to this.
  std::stop_source cancel_;
  std::optional<Side> side_;
  // The request that opened `side_`, serialised.
  std::string opened_as_;
  bool is_too_old_ = false;
};

}  // namespace reckon
