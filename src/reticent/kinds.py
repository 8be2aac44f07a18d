"""The kinds of PII, and the labels that other tools and corpora use for them."""

import re
from functools import lru_cache

from reticent.errors import InputError, suggest

# Labels of Presidio, spaCy, Gretel, TAB, MEDDOCAN, GraSCCo and pii-anon, and common column names.
_ALIASES = {
    "name": """person per persons person_name full_name first_name last_name firstname lastname surname
        given_name family_name familyname patient patient_name doctor doctor_name name_patient name_doctor
        name_relative name_ext name_title nombre_sujeto_asistencia nombre_personal_sanitario""",
    "age": "edad_sujeto_asistencia patient_age",
    "date": """date_time datetime time timestamp date_of_birth birth_date birthdate birthday dob date_birth
        fechas""",
    "organization": """org organisation company organization_name employer hospital institucion centro_salud
        location_hospital location_organization""",
    "location": """loc gpe fac city country state location_name territorio pais location_city
        location_country local_latlng latitude_longitude""",
    "address": "street street_address calle location_street",
    "postcode": "postal_code zip zip_code zipcode location_zip",
    "race": "nrp norp ethnicity nationality",
    "phone": """phone_number telephone mobile fax numero_telefono numero_fax contact_phone contact_fax""",
    "email": "email_address e_mail correo_electronico contact_email",
    "url": "domain_name ip_address ipv4 ipv6 url_web direccion_prot_internet",
    "id": """code mrn ssn us_ssn us_itin us_passport us_driver_license uk_nhs uk_nino medical_license es_nif
        es_nie it_fiscal_code it_driver_license it_vat_code it_passport it_identity_card customer_id
        employee_id driver_license_number passport_number user_name username name_username
        id_sujeto_asistencia id_titulacion_personal_sanitario id_aseguramiento id_contacto_asistencial
        id_empleo_personal_sanitario numero_benef_plan_salud identif_vehiculos_nrserie_placas
        identif_dispositivos_nrserie identif_biometricos otro_numero_identif medical_record_number
        social_security_number health_insurance_id npi_number court_case_number bar_number docket_number
        national_id_number insurance_policy_number dea_number mac_address prescription_number biometric_id
        license_plate social_media_handle tax_id device_identifier visa_number
        vehicle_identification_number""",
    "account": """iban iban_code bban credit_card credit_card_number crypto us_bank_number
        bank_routing_number bank_account_number account_number swift_bic_code cryptocurrency_address""",
    "secret": "password api_key account_pin pin credit_card_security_code authentication_token",
    "demographic": """dem sex gender profession occupation job_title marital_status education_level
        religious_belief political_opinion sexo_sujeto_asistencia familiares_sujeto_asistencia profesion""",
    "other": """misc quantity money percent cardinal ordinal event product law language work_of_art salary
        otros_sujeto_asistencia""",
}
KINDS = tuple(_ALIASES)
MASK = "[MASK]"
"""What a model is taught to write in place of a value."""
DIRECT_KINDS = frozenset({"name", "address", "phone", "email", "url", "id", "account", "secret"})

_KIND_OF = {label: kind for kind, labels in _ALIASES.items() for label in (kind, *labels.split())}


@lru_cache(maxsize=4096)
def kind_of(label: str) -> str | None:
    """The kind that a label stands for, or None for a label that is not in the table."""
    return _KIND_OF.get(re.sub(r"[\s-]+", "_", label.strip().lower()))


def require_kind(label: str, where: str) -> str:
    """As `kind_of`, for a label that the user typed: an unknown one is an error."""
    kind = kind_of(label)
    if kind is None:
        raise InputError(
            f"{where}: '{label}' is not a kind of PII.{suggest(label.lower(), KINDS)} "
            f"The kinds are {', '.join(KINDS)}."
        )
    return kind
