#pragma once

#include "github/rest.h"

namespace autoscaler::scaling::hra {

// Ends a pass over many calls to GitHub once it is plain that the rest would fail too.
class FailureLimit {
 public:
  // A rate limit makes no call, and a refusal says nothing about the next, so neither counts.
  void count(const github::ApiError& error) {
    failures_ += error.rate_limited || error.out_of_reach() ? 0 : 1;
  }

  bool reached() const { return failures_ >= max_failures; }

 private:
  static constexpr int max_failures = 5;

  int failures_ = 0;
};

}  // namespace autoscaler::scaling::hra
