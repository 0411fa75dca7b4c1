#pragma once
namespace sfpi {
namespace stub {
template <class T> T refuse() { tensix_verify::refuse_vector_code(); return T(); }
struct Value {};
struct Cell : Value {};
}
struct vFloat : stub::Value {};
struct vInt : stub::Value {};
}
