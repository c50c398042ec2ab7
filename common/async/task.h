#pragma once

#include <utility>

#include <boost/asio/awaitable.hpp>

namespace autoscaler {

// A coroutine on the Loop. It starts when awaited or spawned, so it takes parameters by value.
template <typename T = void>
using Task = boost::asio::awaitable<T>;

}  // namespace autoscaler
