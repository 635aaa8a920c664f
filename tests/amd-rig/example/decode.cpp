// Decodes 3 video frames with rocDecode and 2 images with rocJPEG. It makes no HIP call.
#include "../libraries/decoders.h"
#include "try.h"

int main() {
  alignas(16) static char zeros[1 << 16];
  void *video, *jpeg, *stream;
  TRY(rocDecCreateDecoder(&video, zeros));
  for (int i = 0; i < 3; i++) TRY(rocDecDecodeFrame(video, zeros));
  TRY(rocDecDestroyDecoder(video));
  TRY(rocJpegCreate(0, 0, &jpeg));
  TRY(rocJpegStreamCreate(&stream));
  for (int i = 0; i < 2; i++) TRY(rocJpegDecode(jpeg, stream, zeros, zeros));
  TRY(rocJpegStreamDestroy(stream));
  TRY(rocJpegDestroy(jpeg));
  puts("3 frames, 2 images");
}
