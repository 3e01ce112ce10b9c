all:
	@cmake -S . -B build -G Ninja -DMEMTRAFFIC_TESTS=ON -DCMAKE_C_COMPILER_LAUNCHER=ccache >/dev/null
	@cmake --build build -j2
