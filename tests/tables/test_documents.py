import base64
import io
import json
from email.message import EmailMessage

import docx
import pytest

import reticent
from reticent import InputError
from tests.support import cli, lines, read, write

PICTURE = "q 600 0 0 800 0 0 cm BI /W 1 /H 1 /CS /G /BPC 8 ID x EI Q"


def pdf(*pages, notes=""):
    """Each page is a line of text, or PICTURE."""
    font = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    kids = " ".join(f"{3 + 2 * n} 0 R" for n in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>"]
    for page in pages:
        stream = page if page.startswith(PICTURE) else f"BT /F 12 Tf 50 700 Td ({page}) Tj ET"
        head = f"/Type/Page/Parent 2 0 R/MediaBox[0 0 600 800]/Resources{font}/Annots[{notes}]"
        objects += [
            f"<<{head}/Contents {len(objects) + 2} 0 R>>",
            f"<</Length {len(stream)}>>stream\n{stream}\nendstream",
        ]
    body = "".join(f"{n} 0 obj\n{each}\nendobj\n" for n, each in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer<</Root 1 0 R>>\n%%EOF".encode()


def word():
    document, out = docx.Document(), io.BytesIO()
    document.sections[0].header.paragraphs[0].text = "Ward 4"
    paragraph = document.add_paragraph("Dear Oka")
    document.add_comment(paragraph.add_run("for,"), "Ask Lund")
    row = document.add_table(1, 2).rows[0]
    row.cells[0].text, row.cells[1].text = "Born:", "3 April"
    document.save(out)
    return out.getvalue()


def test_a_word_file_with_its_header_table_and_comment(tmp_path):
    (tmp_path / "a.docx").write_bytes(word())
    assert read(tmp_path / "a.docx")[0].text == "Ward 4\n\nDear Okafor,\nBorn:\t3 April\n\nAsk Lund"
    with pytest.raises(InputError, match="--max-unpacked-bytes"):
        read(tmp_path / "a.docx", max_unpacked_bytes=len(word()) + 1)


def test_a_pdf_with_its_form_fields(tmp_path):
    (tmp_path / "a.pdf").write_bytes(pdf("Name:", notes="<</Subtype/Widget/FT/Tx/V(Okafor)/Rect[0 0 9 9]>>"))
    assert read(tmp_path / "a.pdf")[0].text == "Name:\nOkafor"


@pytest.mark.parametrize("page", [PICTURE, f"{PICTURE} BT /F 9 Tf 5 5 Td (Fax, page 1) Tj ET"])
def test_a_scan_is_refused_and_a_scanned_page_is_said(tmp_path, caplog, page):
    (tmp_path / "Okafor.pdf").write_bytes(pdf(page))
    with pytest.raises(InputError, match="file 1 in sorted order: it is a scanned PDF") as error:
        read(tmp_path)
    (tmp_path / "Okafor.pdf").write_bytes(pdf("One", page))
    assert read(tmp_path)[0].text.startswith("One")
    assert "A scanned page or an attachment went unread in 1 record" in caplog.text
    assert "Okafor" not in caplog.text + str(error.value)


def test_an_email_with_its_headers_and_attachments(tmp_path, caplog):
    message = EmailMessage()
    message["From"], message["Subject"] = "Zoë Möller <zm@x.example>", "Grüße"
    message.set_content("See the other part.")
    message.add_alternative("<style>p {}</style><p>Jos&eacute; <b>L</b>und came.</p><p>He is well.</p>", "html")
    message.add_attachment(pdf("Born in Dover"), "application", "octet-stream", filename="a.pdf")
    (tmp_path / "a.eml").write_bytes(message.as_bytes())
    (record,) = read(tmp_path / "a.eml")
    assert (
        record.text
        == "From: Zoë Möller <zm@x.example>\nSubject: Grüße\n\nJosé Lund came.\nHe is well.\n\nBorn in Dover"
    )
    assert (record.known[0].value, caplog.text) == ("Zoë Möller", "")
    message.add_attachment(b"\xff\xd8", "image", "jpeg", filename="passport.jpg")
    (tmp_path / "a.eml").write_bytes(message.as_bytes())
    read(tmp_path / "a.eml")
    assert "attachment went unread" in caplog.text


def test_a_folder_counts_what_it_cannot_read_and_shows_no_files_name(tmp_path, capsys):
    folder = tmp_path / "in"
    folder.mkdir()
    files = {"Greta Lindqvist.txt": "Zoë left.".encode("cp1252"), "b.docx": word(), "b.pdf": pdf("Fine")}
    for name, data in (
        files | dict.fromkeys(["Greta.odt", "Greta.Lindqvist", ".DS_Store", "~$b.docx"], b"")
    ).items():
        (folder / name).write_bytes(data)
    _, out, error = cli(capsys, "scrub", folder, "--detector", "rules", "--out", tmp_path / "o.jsonl", "--json")
    assert (json.loads(out)["counts"]["records"], json.loads(out)["counts"]["skipped"]) == (3, 2)
    assert "2 of the folder's 5 files went unread (1 other, 1 .odt)" in error
    assert "lindqvist" not in (out + error + (tmp_path / "o.jsonl").read_text()).lower()


PATIENT = {
    "resourceType": "Patient",
    "id": "p1",
    "name": [{"given": ["Zorv"], "family": "Quell"}],
    "telecom": [{"system": "phone", "value": "555-0111"}],
    "birthDate": "1950-04-03",
}
NOTE = {
    "resourceType": "DocumentReference",
    "id": "d1",
    "subject": {"reference": "Patient/p1"},
    "content": [
        {"attachment": {"contentType": "text/plain", "data": base64.b64encode(b"zorv fell.").decode()}}
    ],
}
FINDING = {
    "resourceType": "Observation",
    "id": "o1",
    "subject": {"reference": "Patient/p1"},
    "text": {"div": "<div><p>Call 555-0111.</p></div>"},
    "note": [{"text": "Quell is well."}],
}
CODED = {"resourceType": "Observation", "id": "o2", "code": {"text": "Pulse"}}


@pytest.mark.parametrize("given", ["bundle.json", "all.ndjson", "export"])
def test_fhir_notes_come_with_their_patients_values(tmp_path, given):
    resources = [NOTE, FINDING, CODED, PATIENT]
    bundle = {
        "resourceType": "Bundle",
        "entry": [{"fullUrl": f"urn:uuid:{r['id']}", "resource": r} for r in resources],
    }
    (tmp_path / "bundle.json").write_text(json.dumps(bundle, indent=1).replace("Patient/p1", "urn:uuid:p1"))
    write(tmp_path / "all.ndjson", resources)
    (tmp_path / "export").mkdir()
    write(tmp_path / "export/a.ndjson", resources[:3])
    write(tmp_path / "export/b.ndjson", resources[3:])
    summary = reticent.scrub(tmp_path / given, out=tmp_path / "o.jsonl", detector="none", with_="tag")
    rows = lines(tmp_path / "o.jsonl")
    assert [(row["id"], row["text"]) for row in rows] == [
        ("DocumentReference/d1", "[NAME_1] fell."),
        ("Observation/o1", "Call [PHONE_1].\n\n[NAME_1] is well."),
    ]
    assert rows[0]["subject"] == rows[1]["subject"]
    assert summary["warnings"] == ["1 FHIR resource without free text left out."]
