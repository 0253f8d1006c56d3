"""Reads other products' exports, subtitles and transcripts. Nothing here touches a memory."""
