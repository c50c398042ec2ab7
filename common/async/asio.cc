// Compiles Asio's implementation once, rather than in every file that uses it.
#include <boost/asio/impl/src.hpp>
