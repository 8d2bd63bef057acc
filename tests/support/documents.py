"""Small documents, made on the spot."""

import io

import pymupdf


def pdf(*pages, **save_options):
    """A page is its text, or a list of (x, y, text)."""
    document = pymupdf.open()
    for content in pages:
        page = document.new_page()
        if isinstance(content, str):
            page.insert_textbox(
                pymupdf.Rect(50, 50, 545, 790), content, fontname="helv" if content.isascii() else "japan"
            )
        else:
            for x, y, text in content:
                page.insert_text((x, y), text, fontname="helv" if text.isascii() else "japan")
    return document.tobytes(**save_options)


def scan_of(content):
    picture = pymupdf.open(stream=content)[0].get_pixmap(dpi=150)
    document = pymupdf.open()
    page = document.new_page()
    page.insert_image(page.rect, pixmap=picture)
    return document.tobytes()


def saved(document):
    document.save(buffer := io.BytesIO())
    return buffer.getvalue()


def workbook(rows):
    import openpyxl

    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return saved(book)
